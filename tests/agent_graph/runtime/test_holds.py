import httpx
import pytest

from agent_graph.datahub.records import protections
from agent_graph.runtime.request import Request
from guards.core.urns import dataset_urn
from guards.jobs.question.step import QuestionStep
from tests.support import metadata as m
from tests.support.faults import editing, failing, intercepted
from tests.support.holds import (
    BY_BOTH,
    BY_PRICE,
    BY_UNITS,
    SALES,
    SHOP,
    held,
    overwrite,
    repaired,
    tags,
)


@pytest.fixture
def warrant(open_warrant, catalog, monkeypatch):
    source = catalog(*SHOP)
    monkeypatch.setenv("WARRANT_CATALOG", source)
    return open_warrant(source)


def test_the_list_says_what_why_who_and_when(warrant, cli):
    assert (cli("holds").status, cli("holds").stdout) == (0, "Nothing is held.\n")
    report = held(warrant, "price")
    [hold] = cli("holds", "--json").json["holds"]
    assert hold["why"] == "price of shop.sales breaks price >= 0"
    assert (hold["by"], hold["since"], hold["run"]) == ("tester", report.approval.at, report.run)
    assert hold["quarantined"] == [BY_BOTH, BY_PRICE]


def test_a_verified_repair_is_shown_until_it_is_rejected_and_frees_nothing(warrant, cli):
    repair = repaired(warrant, held(warrant, "price").run, "price").run
    asked = cli("holds", "by_price")
    assert (asked.status, f"Repair verified in run {repair}." in asked.stdout) == (1, True)
    assert cli("holds", "--json").json["holds"][0]["state"] == "repair_verified"
    warrant.reject(repair)
    assert cli("holds", "--json").json["holds"][0]["state"] == "held"


def test_the_exit_status_stops_a_job_unless_the_asset_is_known_to_be_free(warrant, cli):
    held(warrant, "price")
    absent = dataset_urn("postgres", "shop.absent")
    expected = {"by_price": 1, "sales": 1, "by_units": 0, "stg_sales": 0, "nope": 2, absent: 2}
    assert {name: cli("holds", name).status for name in expected} == expected
    with intercepted(failing("FilteredUrns", httpx.Response(400))):
        assert (cli("holds", BY_UNITS).status, cli("holds").status) == (2, 2)


def test_a_search_that_is_cut_short_is_no_answer(warrant):
    held(warrant, "price")
    emptied = lambda reply: reply["data"]["searchAcrossEntities"].update(searchResults=[])  # noqa: E731
    with intercepted(editing("FilteredUrns", emptied)):
        assert warrant.holds(BY_PRICE).answer == "unknown"


def test_an_asset_under_review_is_held(open_warrant, catalog):
    opaque = dataset_urn("postgres", "shop.opaque")
    warrant = open_warrant(catalog(*SHOP, m.dataset(opaque, {"a": "INT"}, upstreams=[SALES])))
    held(warrant, "price")
    assert warrant.holds(opaque).holds[0].under_review == (opaque,)


def test_a_hold_outlives_its_tags_and_they_can_be_restored(warrant, cli):
    held(warrant, "price")
    before = tags(warrant)
    overwrite(warrant, BY_PRICE, "globalTags", {"tags": []})
    asked = cli("holds", "by_price")
    assert (asked.status, "not on postgres:shop.by_price" in asked.stdout) == (1, True)
    [proposed] = cli("holds", "--restore", "--json").json["results"]
    assert tags(warrant) != before
    warrant.approve(proposed["run"])
    [hold] = warrant.holds().holds
    assert (tags(warrant), hold.unmarked, len(hold.incidents)) == (before, (), 1)


def test_beyond_what_a_record_names_a_lost_tag_leaves_the_answer_open(warrant, monkeypatch):
    monkeypatch.setattr("guards.jobs.incident.proposal._NAMED", 1)
    held(warrant, "price")
    assert [warrant.holds(urn).answer for urn in (BY_PRICE, BY_UNITS)] == ["held", "not_held"]
    overwrite(warrant, BY_PRICE, "globalTags", {"tags": []})
    assert warrant.holds(BY_PRICE).answer == "unknown"


def test_a_protection_outlives_its_property(warrant):
    warrant.approve(repaired(warrant, held(warrant, "price").run, "price").run)
    with warrant.reading() as context:
        [protection] = protections(context.gms, [SALES])
    overwrite(warrant, SALES, "structuredProperties", {"properties": []})
    with warrant.reading() as context:
        assert protections(context.gms, [SALES]) == [protection]


@pytest.mark.parametrize("topic", ["incidents", "owner", "trust", "upstream"])
def test_an_answer_about_an_asset_mentions_its_hold(warrant, topic):
    def answer(urn):
        return warrant.run(Request(plan=QuestionStep(topic=topic, datasets=(urn,)))).message

    run = held(warrant, "price").run
    assert "held by tester since" in answer(BY_PRICE)
    assert "no open incident" not in answer(BY_PRICE).lower()
    assert topic == "trust" or "held by" not in answer(BY_UNITS)
    warrant.undo(run)
    assert "held by" not in answer(BY_PRICE)
