"""Inputs made to exhaust their reader. As a program, it reads each under a cap on memory."""

import io
import json
import os
import resource
from pathlib import Path

from agent_graph.adapters.dbt_project import read_project
from agent_graph.adapters.inputs import read_lines, read_text, validated
from agent_graph.adapters.lease_files import leased_sha256, read_leases
from agent_graph.adapters.row_files import load_rows
from agent_graph.adapters.workflow_file import traceable
from agent_graph.audit.trace import read_trace
from agent_graph.config.policy_file import load_policy
from agent_graph.config.settings import Settings, load_settings
from agent_graph.executors.duckdb_executor import DuckDbExecutor
from agent_graph.jobs.incident_events import read_event
from agent_graph.local_catalog import files
from agent_graph.runtime.request import Request
from agent_graph.runtime.warrants.keys import trusted_keys
from guards.core.errors import InputError, WarrantError
from guards.jobs.incident.rule import parse_rule
from guards.jobs.lease.usage import table_names
from guards.jobs.recovery.repair import objection_to
from guards.probes.sandbox import open_unlocked
from guards.sql.parsing import UnresolvedSqlError, shared_parse

SPARE_BYTES = 400 * 2**20
ENDLESS = Path("/dev/zero")
STEP = "workflows:\n- name: a\n  steps:\n  - name: s\n    request: {path: /, json: %s}\n"
DOUBLING = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n}: &a{n} {{<<: [*a{n - 1}, *a{n - 1}]}}\n" for n in range(1, 60)
)


def saved(text, name="input"):
    Path(name).write_text(text)
    return Path(name)


def sparse(size, name="input"):
    with Path(name).open("wb") as file:
        file.truncate(size)
    return Path(name)


def pipe():
    if not Path("pipe").exists():
        os.mkfifo("pipe")
    return Path("pipe")


def nested(depth):
    return "[" * depth + "]" * depth


def workflows(body):
    return traceable(STEP % body, "flows.yml")


def datahubenv(text):
    saved(text, ".datahubenv")
    return load_settings()


def dbt_project(text):
    return read_project(saved(text, "dbt_project.yml").parent, ["orders"])


def catalog_folder():
    Path("catalog").mkdir()
    for number in range(5):
        sparse(files.MAX_FILE_BYTES, f"catalog/{number}.json")
    return files.list_files(Path("catalog"))


def plan(**fields):
    return validated(Request, {"plan": {"job": "fixtures"} | fields}, "the request")


def rows(path):
    with open_unlocked(memory_mib=100) as connection:
        return load_rows(connection, "bad", path, "bad.csv", {"id": "INTEGER"})


def repair(sql):
    with open_unlocked(memory_mib=100) as connection:
        raise InputError(objection_to(sql, DuckDbExecutor(connection)) or "no objection")


def keys(text):
    return trusted_keys(Settings(home=Path("home"), trusted_keys=saved(text)))


def failures(datasets):
    return saved(json.dumps({"format": 1, "failures": [{"dataset": name} for name in datasets]}))


CASES = {
    "endless text": (lambda: read_text(ENDLESS), "limit of 5 MiB"),
    "a pipe with no writer": (lambda: load_policy(pipe()), "a pipe that gave nothing"),
    "an endless line": (lambda: list(read_lines(io.StringIO("a" * 10**6))), "a line is over"),
    "deep TOML": (lambda: load_policy(saved("a=" + nested(10**5))), "nested too deeply"),
    "a long TOML key": (lambda: load_policy(saved("a" + '.a."b"' * 10**5 + "=1")), "100 parts"),
    "a long TOML number": (lambda: load_policy(saved("a=" + "1" * 5000)), "not valid TOML"),
    "deep YAML": (lambda: workflows(nested(10**6)), "nest"),
    "nested YAML": (lambda: workflows(nested(101)), "nested over 100 deep"),
    "wide YAML": (lambda: workflows("[" + "1," * 10**6 + "]"), "over 200,000 values"),
    "an alias in itself": (lambda: workflows("&a [*a]"), "over 200,000 values"),
    "aliases of a text": (lambda: workflows(f"[&a {'x' * 10**6}{',*a' * 10**4}]"), "32 MiB"),
    "doubling settings": (lambda: datahubenv(DOUBLING), "not valid YAML"),
    "deep settings": (lambda: datahubenv(nested(10**5)), "not valid YAML"),
    "a doubling dbt project": (lambda: dbt_project(DOUBLING), "over 1,000,000 values"),
    "an endless event": (lambda: read_event(ENDLESS), "limit of 64 MiB"),
    "a deep event": (lambda: read_event(saved(nested(10**6))), "depth limit"),
    "many failures": (lambda: read_event(failures("a" * 1001)), "over 1,000 failures"),
    "many failed tables": (lambda: read_event(failures(map(str, range(201)))), "200 tables"),
    "an endless catalog": (lambda: files.list_files(ENDLESS), "not a regular file"),
    "a deep catalog": (
        lambda: list(files.read_file(*files.list_files(saved(nested(10**6))))),
        "depth limit",
    ),
    "a large catalog": (catalog_folder, "or 1 GiB"),
    "an endless trace": (lambda: read_trace(ENDLESS), "limit of 64 MiB"),
    "a large trace": (lambda: read_trace(sparse(2**30 + 1)), "limit of 1,024 MiB"),
    "a trace of many lines": (lambda: read_trace(saved("no\n" * 2 * 10**7)), "not a trace"),
    "a large leased file": (lambda: leased_sha256(sparse(2**32)), "limit of 256 MiB"),
    "many leases": (lambda: read_leases(Path(), map(str, range(10_001))), "10,000 leases"),
    "keys that never end": (lambda: keys("-----BEGIN PUBLIC KEY-----" * 10**5), "only public"),
    "many datasets": (lambda: plan(datasets=["a"] * 10_001), "over 10,000 datasets"),
    "a long column": (lambda: plan(column="a" * 4001), "over 4,000 characters"),
    "a long seed": (lambda: plan(seed=2**64), "64 bits"),
    "a long rule": (lambda: parse_rule("a=1 or " * 10**5, "", []), "over 100,000 characters"),
    "a doubling rule": (
        lambda: parse_rule("date(" * 30 + "a" + ")" * 30, "postgres", []),
        "no predicate",
    ),
    "long SQL": (lambda: table_names("select 1;" * 200_000), "over 1,000,000 characters"),
    "deep SQL": (lambda: shared_parse("select " + "(" * 10**4, ""), "does not parse"),
    "doubling joins": (lambda: shared_parse("from a " + "join b " * 40, ""), "does not parse"),
    "a long repair": (lambda: repair("select 1" + " " * 10**6), "over 1,000,000 characters"),
    "a deep repair": (lambda: repair("select " + "1+" * 900 + "1"), "nested too deeply"),
    "endless rows": (lambda: rows(ENDLESS), "not a regular file"),
    "rows from a pipe": (lambda: rows(pipe()), "not a regular file"),
    "large rows": (lambda: rows(sparse(2**31 + 1)), "over 2 GiB"),
    "rows with no line end": (lambda: rows(sparse(2**30)), "not well-formed"),
    "wide rows": (lambda: rows(saved("id" + ",a" * 30_000)), "over 20,000 columns"),
}


def outcome(read):
    try:
        read()
    except (WarrantError, UnresolvedSqlError) as error:
        return str(error)
    except Exception as error:
        return f"crashed with {type(error).__name__}"
    return "accepted"


if __name__ == "__main__":
    open_unlocked(memory_mib=100).close()
    held = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (held + SPARE_BYTES,) * 2)
    for name, (read, _) in CASES.items():
        print(json.dumps([name, outcome(read)]), flush=True)
