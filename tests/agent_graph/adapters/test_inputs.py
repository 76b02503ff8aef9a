"""Files as people, Windows and formatters save them."""

import json
from pathlib import Path

import pytest

from agent_graph.adapters.inputs import read_text
from agent_graph.adapters.row_files import load_rows
from agent_graph.adapters.workflow_file import parse_workflows
from agent_graph.audit.trace import read_trace
from agent_graph.config.policy_file import load_policy
from agent_graph.config.settings import load_settings
from agent_graph.jobs.incident_events import read_event
from agent_graph.local_catalog import files
from guards.core.errors import InputError
from guards.probes.sandbox import open_unlocked
from guards.records.warrants.envelope import InvalidWarrantError, unseal
from guards.records.warrants.readable import open_readable

ROOT = Path(__file__).parents[3]
STORED = ROOT / "tests" / "stored" / "first"
TYPES = {"id": "INTEGER", "amount": "DECIMAL(12,2)", "note": "VARCHAR", "seen": "TIMESTAMP"}
SIGNED = [(unseal, "held/warrant.json"), (open_readable, "totals.sql.lease.json")]


def saved(text, name="input"):
    Path(name).write_bytes(text.encode())
    return Path(name)


def rows(text):
    with open_unlocked(memory_mib=100) as connection:
        load_rows(connection, "bad", saved(text), "bad.csv", TYPES)
        return connection.sql("select columns(*)::varchar from bad").fetchall()


def workflows(path):
    return parse_workflows(read_text(path), "flows.yml")


@pytest.mark.parametrize(
    ("read", "path"),
    [
        (load_policy, STORED / "policy.toml"),
        (read_event, STORED / "event.json"),
        (workflows, STORED / "workflows.yml"),
        (read_trace, ROOT / "traces" / "clarified-question.jsonl"),
        (lambda path: unseal(read_text(path)), STORED / "held" / "warrant.json"),
        (lambda path: open_readable(read_text(path)), STORED / "totals.sql.lease.json"),
    ],
)
def test_a_file_saved_on_windows_reads_the_same(read, path):
    assert read(saved("\ufeff" + path.read_text("utf-8").replace("\n", "\r\n"))) == read(path)


def test_a_policys_keys_words_and_rules_may_be_in_any_case():
    typed = (
        'Version = "1"\n[IMPACT]\nClear_Basis = "SQL"\n[Rules.Missing-Owner]\nSeverity = "Block"\n'
        '[[Waivers]]\nRule = "KEY-COLUMN"\nreason = "r"\nExpires = 2030-01-01'
    )
    policy = load_policy(saved(typed))
    assert policy == load_policy(saved(typed.lower().replace('"1"', "1")))
    assert (policy.impact.clear_basis, policy.rules["missing-owner"].severity) == ("sql", "block")


@pytest.mark.parametrize(
    "typed",
    ["[change]\nblock_at = 80\nBlock_At = 90", "[rules.key-column]\n[rules.Key-Column]"],
)
def test_a_key_in_two_spellings_is_refused(typed):
    with pytest.raises(InputError, match=r"once|twice"):
        load_policy(saved(typed))


def test_settings_may_be_in_any_case(monkeypatch):
    saved('Model = "Qwen"', "warrant.toml")
    monkeypatch.setenv("WARRANT_PLANNER", "Rules")
    assert (load_settings().model, load_settings().planner) == ("Qwen", "rules")


def test_a_broken_datahub_file_gives_the_line_and_not_the_token():
    saved("gms:\n  server: http://127.0.0.1:9\n\ttoken: abc", ".datahubenv")
    with pytest.raises(InputError, match=r"not valid YAML at line \d: run `datahub init` again$"):
        load_settings()


def test_a_workflows_own_keys_may_be_in_any_case_and_its_data_is_kept():
    typed = "Workflows:\n- Name: A\n  Steps:\n  - name: s\n    Request: {Path: /A, JSON: {Path: 1}}"
    request = workflows(saved(typed)).workflows[0].steps[0].request
    assert (request.path, request.body) == ("/A", {"Path": 1})


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("workflows:\n\t- name: a", "line 2.*not tabs"), ("", "is empty"), ("a: !!int []", "line 1")],
)
def test_a_broken_workflows_file_names_the_cause(typed, cause):
    with pytest.raises(InputError, match=cause):
        workflows(saved(typed))


def test_an_event_may_be_in_any_case():
    own = read_event(saved('{"Format": "1", "Dataset": "Orders", "STATE": "Warned"}'))
    assert (own.failures[0].dataset, own.failures[0].state) == ("Orders", "warned")
    opened = {"entityType": "INCIDENT", "entityUrn": "urn:li:incident:a", "operation": "active"}
    assert read_event(saved(json.dumps(opened))).failures[0].state == "failed"


def test_a_folder_loses_no_file_and_a_file_no_aspect_to_letter_case(tmp_path):
    record = {"entityUrn": "urn:li:tag:a", "aspectName": "Status", "aspect": {"json": {}}}
    saved("[]", "a.json")
    saved(json.dumps(record), "B.JSON")
    found = files.list_files(tmp_path)
    assert [file.path.name for file in found] == ["B.JSON", "a.json"]
    with pytest.raises(InputError, match="spells `Status` as `status`"):
        list(files.read_file(found[0]))


@pytest.mark.parametrize(("opened", "name"), SIGNED)
def test_a_formatter_does_not_break_a_signature_and_an_added_member_does(opened, name):
    text = (STORED / name).read_text("utf-8")
    document = json.loads(text)
    reordered = json.dumps(dict(reversed(document.items())), indent=4)
    assert opened(reordered) == opened(text)
    for key in (*document, "note"):
        with pytest.raises(InvalidWarrantError, match="changed after"):
            opened(text.replace("{", f'{{"{key}": "forged",', 1))


@pytest.mark.parametrize(
    "typed",
    [
        'id,amount,note\r\n1,-12.50,"a\nb"\n2,-1234.00,\r\n',
        'Orders\n\nid,amount,note\n1,-12.50,"a\nb"\n   \n2,-1234.00,\n',
        'id,Remarks,amount,note,Remarks\n1,x,-12.50,"a\nb",\n2,y,-1234.00,,\n',
        'id,amount,note\n1,(12.50),"a\nb"\n2,"(1,234.00)",\n',
        'id;amount;note\n1;12,50-;"a\nb"\n2;1.234,00-;\n',
    ],
    ids=["mixed line ends", "a line of spaces", "extra columns", "brackets", "a trailing minus"],
)
def test_rows_as_exported_give_the_clean_values(typed):
    assert rows(typed) == [("1", "-12.50", "a\nb"), ("2", "-1234.00", None)]


def test_a_time_may_name_its_month():
    assert rows("id,seen\n1,31 Jan 2030 10:15:00\n") == [("1", "2030-01-31 10:15:00")]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("id,amount\r\n1,2\n2,3,4\r\n", "not well-formed at line 3"),
        ("id,amount\r\n1,2\n2\r\n", "not well-formed at line 3"),
        ("id,amount\n1,(-2)\n", "cannot hold"),
        ("id,amount\n1,2\n2,3\nTotal,5\n", "first in data row 3"),
        ("id,Amont\n1,2\n", "call it `amount`"),
    ],
)
def test_doubtful_rows_are_refused(typed, cause):
    with pytest.raises(InputError, match=cause):
        rows(typed)
