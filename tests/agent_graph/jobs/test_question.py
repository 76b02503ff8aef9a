import pytest

from agent_graph.jobs import question
from agent_graph.runtime.request import Request
from guards.core.urns import dataset_urn
from tests.support.metadata import dataset, incident

SOURCE = dataset_urn("postgres", "app.signups")
USERS, TWIN = dataset_urn("snowflake", "db.users"), dataset_urn("dbt", "db.users")
MAILING, COUNTS = dataset_urn("snowflake", "db.mailing"), dataset_urn("snowflake", "db.counts")
COLUMNS = {"id": "INT", "email": "TEXT"}


@pytest.fixture
def ask(catalog, open_warrant):
    """All that is known of `users` is on its dbt sibling, which the MCP tools do not show."""
    path = catalog(
        dataset(SOURCE, {"address": "TEXT"}),
        dataset(USERS, COLUMNS, siblings=[TWIN]),
        dataset(
            TWIN,
            COLUMNS,
            siblings=[USERS],
            owners=["growth"],
            edges=[(SOURCE, "address", "email")],
            column_tags={"email": ["PII"]},
            column_descriptions={"email": "Where we write to."},
        ),
        dataset(MAILING, {"recipient": "TEXT"}, edges=[(TWIN, "email", "recipient")]),
        dataset(COUNTS, {"n": "INT"}, edges=[(USERS, "id", "n")]),
        incident("urn:li:incident:late", TWIN, title="Late load"),
        incident("urn:li:incident:old", TWIN, title="Long gone", state="RESOLVED"),
    )
    warrant = open_warrant(path)
    return lambda goal: warrant.run(Request(goal=goal))


@pytest.mark.parametrize(
    ("goal", "answer", "source"),
    [
        ("who owns users", "owned by growth", TWIN),
        ("what does users.email mean", "Where we write to.", TWIN),
        ("is there pii in users", ": email.", TWIN),
        ("where is pii", "1 column in 1 table", USERS),
        ("any open incidents on users", '1 open incident in snowflake users: "Late load"', USERS),
        ("any open incidents", "Late load", "urn:li:incident:late"),
        ("what feeds users", "fed by postgres signups", SOURCE),
        ("where does mailing.recipient come from", "email in snowflake users", SOURCE),
        ("what reads users", "2 assets downstream", MAILING),
        ("what reads users.email", "1 asset: snowflake mailing", MAILING),
        ("who owns counts", "records no owner", COUNTS),
    ],
)
def test_a_question_is_answered_with_its_sources(ask, goal, answer, source):
    report = ask(goal)
    assert (report.outcome, report.verdict) == ("pass", "answered")
    assert answer in report.message
    assert source in report.sources


def test_a_catalog_too_large_to_read_whole_gets_an_incomplete_answer(
    catalog, open_warrant, monkeypatch
):
    monkeypatch.setattr(question, "_CATALOG_PAGES", 1)
    tables = [dataset(dataset_urn("hive", f"db.t{n}"), COLUMNS) for n in range(51)]
    report = open_warrant(catalog(*tables)).run(Request(goal="where is pii"))
    assert (report.outcome, report.verdict) == ("review", "incomplete")
    assert "50 of 51" in report.gaps[0].message
