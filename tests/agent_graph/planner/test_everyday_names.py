"""Tables and columns whose names are also words that requests are made with."""

import pytest

from agent_graph.runtime.request import Request
from agent_graph.views.phrases import describe_plan
from guards.core.urns import dataset_urn
from tests.support.metadata import dataset

TABLES = {
    "jobs": ("id", "type", "owner", "status", "cost"),
    "tests": ("id", "value"),
    "reports": ("id", "title"),
    "SiteVisits": ("id",),
}
ABOUT_JOBS = {"job": "question", "topic": "owner", "datasets": [dataset_urn("postgres", "jobs")]}


@pytest.fixture
def plan(catalog, open_warrant):
    tables = (
        dataset(dataset_urn("postgres", name), dict.fromkeys(columns, "INT"))
        for name, columns in TABLES.items()
    )
    warrant = open_warrant(catalog(*tables))
    return lambda goal: warrant.plan(Request(goal=goal, previous=ABOUT_JOBS))


@pytest.mark.parametrize(
    ("goal", "wanted"),
    [
        ("deprecate tests", "deprecate postgres:tests"),
        ("can I drop the tests table?", "drop the table postgres:tests"),
        ("can I trust tests today?", "warning signs for postgres:tests"),
        ("who owns reports", "owners of postgres:reports"),
        ("are the tests passing on jobs", "warning signs for postgres:jobs"),
        ("which reports use tests", "downstream of postgres:tests"),
        ("change the type of jobs.cost to float", "retype cost to float in postgres:jobs"),
        ("what type is jobs.cost?", "meaning of cost in postgres:jobs"),
        ("drop type and cost from jobs", "drop type and cost in postgres:jobs"),
        ("rename type to kind in jobs", "rename type to kind in postgres:jobs"),
        ("rename cost to title in jobs", "rename cost to title in postgres:jobs"),
        ("tag tests.value as PII", "tag value in postgres:tests as PII"),
    ],
)
def test_a_word_is_a_name_only_where_that_makes_the_request(plan, goal, wanted):
    assert describe_plan(plan(goal)) == wanted


def test_words_that_may_name_another_table_never_fall_back_on_the_last_one(plan):
    asked = plan("who owns site visits?")
    assert (asked.get("candidates") or asked["datasets"])[0] == dataset_urn(
        "postgres", "SiteVisits"
    )
