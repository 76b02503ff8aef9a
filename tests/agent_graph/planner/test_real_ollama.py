"""Run with `.ci/ollama .venv/bin/pytest`. A tiny model proves the wiring, not planning quality."""

import os
from pathlib import Path

import pytest

from agent_graph.planner.model import proposal
from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request

HOST, MODEL = os.getenv("WARRANT_TEST_OLLAMA_HOST"), os.getenv("WARRANT_TEST_OLLAMA_MODEL")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (HOST and MODEL), reason="no Ollama: use .ci/ollama"),
]


@pytest.mark.parametrize("goal", ["drop coupon from orders"])
def test_a_real_model_gives_valid_replies_and_leaves_the_verdict_alone(open_warrant, goal):
    expected = open_warrant("demo").run(Request(goal=goal))
    warrant = open_warrant("demo", planner="ollama", ollama_host=HOST, model=MODEL)
    report = warrant.run(Request(goal=goal))
    assert not any("could not plan (Ollama" in note for note in report.notes)
    assert (report.plan, report.findings) == (expected.plan, expected.findings)
    assert replay(Path(report.trace)).verdict == expected.verdict


def test_a_real_model_goes_round_the_lookup_loop(open_warrant, monkeypatch):
    schema = proposal._schema

    def looks_up_first(intents, tools, *, has_looked):
        """So small a model would never choose to."""
        forms = schema(intents, tools, has_looked=has_looked)["anyOf"]
        wanted = "unclear" if has_looked else "look_up"
        return {
            "anyOf": [each for each in forms if each["properties"]["action"]["enum"] == [wanted]]
        }

    monkeypatch.setattr(proposal, "_schema", looks_up_first)
    warrant = open_warrant("demo", planner="ollama", ollama_host=HOST, model=MODEL)
    report = warrant.run(Request(goal="who owns orders?"))
    assert [each["node"] for each in warrant.stored(report.run).log][1:4] == [
        "model",
        "tool",
        "model",
    ]
    assert replay(Path(report.trace)).message == report.message
