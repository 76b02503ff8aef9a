"""Run with `.ci/ollama .venv/bin/pytest`. A tiny model proves the wiring, not planning quality."""

import os
from pathlib import Path

import pytest

from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request

HOST, MODEL = os.getenv("WARRANT_TEST_OLLAMA_HOST"), os.getenv("WARRANT_TEST_OLLAMA_MODEL")
pytestmark = pytest.mark.skipif(not (HOST and MODEL), reason="no Ollama: use .ci/ollama")


@pytest.mark.parametrize(
    "goal", ["Drop the column legacy_code of the table customers", "drop coupon from orders"]
)
def test_a_real_model_gives_valid_replies_and_leaves_the_verdict_alone(open_warrant, goal):
    expected = open_warrant("demo").run(Request(goal=goal))
    warrant = open_warrant("demo", planner="ollama", ollama_host=HOST, model=MODEL)
    report = warrant.run(Request(goal=goal))
    # Which reading it picks varies with the processor, so either may have planned.
    assert report.planner == "ollama" or report.notes[0].startswith(
        ("The model proposed", "The model found")
    )
    assert (report.plan, report.findings) == (expected.plan, expected.findings)
    assert replay(Path(report.trace)).verdict == expected.verdict
