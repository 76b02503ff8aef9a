import json
import socket
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_graph.audit.trace import InvalidTraceError, read_trace
from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request
from guards.jobs.change import judge
from tests.support.runs import change, rechained

RECORDED = sorted((Path(__file__).parents[3] / "traces").glob("*.jsonl"))
SAMPLE = Path(__file__).parents[3] / "traces" / "drop-unread-column.jsonl"


def same_run(report):
    notes = [note for note in report.notes if note != "The replay matches."]
    return report.model_dump(exclude={"origin", "trace"}) | {"notes": notes}


@pytest.fixture
def offline(monkeypatch):
    return lambda: monkeypatch.setattr(
        socket.socket, "connect", lambda *_: pytest.fail("connected")
    )


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_a_recorded_trace_replays_offline(path, offline):
    offline()
    assert replay(path).origin == "replay"


def test_a_recorded_trace_was_planned_by_a_real_model():
    assert "ollama" in {replay(path).planner for path in RECORDED if "ollama" in path.stem}


def test_verdicts_questions_answers_and_errors_replay_to_the_same_report(open_warrant, offline):
    warrant = open_warrant("demo")
    asked = Request(goal="who owns payments?")
    reports = [
        warrant.run(change("orders", "coupon")),
        warrant.run(asked),
        warrant.resume(warrant.run(asked).run, "1"),
        open_warrant().run(change("orders", "coupon")),
    ]
    assert [report.outcome for report in reports] == ["block", "clarify", "pass", "error"]
    warrant.close()
    offline()
    for report in reports:
        assert same_run(replay(Path(report.trace))) == same_run(report)


@pytest.mark.parametrize(
    "damage",
    [
        lambda lines: lines[:-1],
        lambda lines: lines[:5],
        lambda lines: lines[1:],
        lambda lines: lines[:3] + lines[4:],
        lambda lines: [*lines[:2], lines[3], lines[2], *lines[4:]],
        lambda lines: [line.replace(b"low_risk", b"blocked") for line in lines],
        lambda lines: [*lines, lines[-1]],
        lambda lines: [],
    ],
    ids=["no end", "cut", "no start", "line removed", "reordered", "edited", "appended", "empty"],
)
def test_a_damaged_trace_is_refused(damage, tmp_path, cli):
    path = tmp_path / "damaged.jsonl"
    path.write_bytes(b"\n".join(damage(SAMPLE.read_bytes().splitlines())))
    done = cli("replay", path, "--json")
    assert (done.status, done.json["error"]["code"]) == (1, "trace_invalid")


@given(data=st.data())
@settings(max_examples=60)
def test_any_changed_byte_is_refused(tmp_path, data):
    content = bytearray(SAMPLE.read_bytes())
    place = data.draw(
        st.integers(0, len(content) - 2) | st.integers(len(content) - 200, len(content) - 2)
    )
    content[place] ^= 0x40
    (tmp_path / "changed.jsonl").write_bytes(content)
    with pytest.raises(InvalidTraceError):
        read_trace(tmp_path / "changed.jsonl")


def test_windows_line_ends_change_nothing(tmp_path, cli):
    path = tmp_path / "crlf.jsonl"
    path.write_bytes(SAMPLE.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("replay", path).status == 0


def test_a_forged_verdict_with_a_new_chain_does_not_replay(tmp_path):
    forged = SAMPLE.read_text(encoding="utf-8").replace("low_risk", "blocked")
    (tmp_path / "forged.jsonl").write_bytes(rechained(map(json.loads, forged.splitlines())))
    with pytest.raises(
        InvalidTraceError, match=r'`verdict\.label` was "blocked" and is now "low_risk"'
    ):
        replay(tmp_path / "forged.jsonl")


def test_a_changed_guard_shows_as_the_first_difference(monkeypatch, cli):
    monkeypatch.setattr(judge, "score_of", lambda findings: 29)
    done = cli("replay", SAMPLE)
    assert done.status == 1
    assert "in `judge`, `verdict.score` was" in done.stderr
