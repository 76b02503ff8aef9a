"""The real sentence model. `.ci/run` names it in WARRANT_TEST_EMBEDDINGS."""

import os
from pathlib import Path

import pytest

from agent_graph.adapters import embeddings
from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request
from guards.core.urns import dataset_urn
from tests.support.metadata import dataset

MODEL = os.getenv("WARRANT_TEST_EMBEDDINGS")
STAFF = dataset(dataset_urn("postgres", "hr.staff"), {"salary": "INT", "city": "TEXT"})


@pytest.mark.slow
@pytest.mark.skipif(not MODEL, reason="no sentence model: set WARRANT_TEST_EMBEDDINGS")
def test_a_match_by_meaning_is_offered_and_replays_without_the_model(
    catalog, open_warrant, monkeypatch
):
    warrant = open_warrant(catalog(STAFF), embeddings=MODEL)
    report = warrant.run(Request(goal="drop the wages column from staff"))
    assert (report.outcome, report.plan["candidates"]) == ("clarify", ["salary"])
    monkeypatch.setattr(embeddings, "_ENCODERS", None)
    assert replay(Path(report.trace)).plan == report.plan


def test_keywords_serve_when_the_folder_holds_no_model(catalog, open_warrant, tmp_path):
    warrant = open_warrant(catalog(STAFF), embeddings=str(tmp_path))
    assert "salary" in str(warrant.run(Request(goal="where do we store salaries?")).tables)
