"""Tries repairs on rows that the user handed over, in a sandbox with limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final

from agent_graph.adapters.output import file_sha256
from agent_graph.adapters.row_files import load_rows
from agent_graph.executors.duckdb_executor import DuckDbExecutor
from agent_graph.executors.time_limit import time_limit
from guards.core.canonical import plain, sha256
from guards.core.errors import InputError
from guards.core.field_paths import matching_names
from guards.core.words import listed
from guards.jobs.incident.rule import RowRule
from guards.jobs.recovery.judge import Candidate
from guards.jobs.recovery.measure import Scope, measure, prepare
from guards.probes.sandbox import lock, open_unlocked

SECONDS_A_REPAIR: Final = 60
MEMORY_MIB: Final = 4096


@dataclass(frozen=True)
class RepairTrial:
    types: Mapping[str, str]
    failed: Sequence[str]
    """Empty when every column is suspect."""
    rules: tuple[RowRule, ...]
    key: Sequence[str]
    tolerance: float


def try_repairs(
    trial: RepairTrial, folder: Path, files: Mapping[str, str], repairs: Mapping[str, str]
) -> dict[str, Any]:
    """`files` names the `bad` rows, and perhaps the `trusted`. Only digests and counts return."""
    with open_unlocked(memory_mib=MEMORY_MIB) as connection:
        columns = {
            table: load_rows(connection, table, folder / path, path, trial.types)
            for table, path in files.items()
        }
        lock(connection)
        scope = _scope(trial, columns, files)
        executor = DuckDbExecutor(connection)
        prepare(executor, scope)
        candidates = []
        for name, sql in repairs.items():
            with time_limit(connection, SECONDS_A_REPAIR):
                measures = measure(executor, scope, sql)
            candidates.append(Candidate(name, sha256(sql.encode()), measures))
    digests = {table: file_sha256(folder / path) for table, path in files.items()}
    return {"engine": executor.engine, "files": digests, "candidates": plain(candidates)}


def _scope(
    trial: RepairTrial, columns: Mapping[str, Mapping[str, str]], files: Mapping[str, str]
) -> Scope:
    key = [next(iter(matching_names(name, trial.types)), name) for name in trial.key]
    repeats = any(rule.compares_rows for rule in trial.rules)
    if not repeats and (broken := sorted(set(key) & set(trial.failed))):
        raise InputError(f"{listed(broken)} is itself what failed: give a --key that did not")
    failed = [] if repeats else list(trial.failed)
    needed = {
        "bad": [*key, *failed, *(c for rule in trial.rules for c in rule.columns)],
        "trusted": key + failed,
    }
    for table, found in columns.items():
        if lacking := sorted(set(needed[table]) - set(found)):
            raise InputError(f"`{files[table]}` has no column {listed(lacking)}: export it too")
    trusted = tuple(columns["trusted"]) if "trusted" in columns else None
    # When any column may be wrong, those that no trusted row vouches for must stay as they are.
    suspects = failed or [
        name for name in columns["bad"] if name not in key and name in (trusted or columns["bad"])
    ]
    if not (trial.rules or trusted):
        raise InputError(
            "the incident has no rule, so nothing shows a bad row: give --rule or --trusted"
        )
    return Scope(columns["bad"], trusted, tuple(key), tuple(suspects), trial.rules, trial.tolerance)
