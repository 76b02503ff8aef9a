"""A tag, a description, an owner or a deprecation: asked in words, approved, and taken back."""

from pathlib import Path

import pytest

from agent_graph.runtime.replay import replay
from agent_graph.runtime.request import Request
from guards.core.urns import dataset_urn
from tests.support import metadata as m
from tests.support.approvals import DROP, HUMAN_TEXT, ORDERS, TABLE

PEOPLE = [
    *m.aspect(
        "urn:li:corpuser:u1", "corpUserInfo", {"active": True, "displayName": "Night Analyst"}
    ),
    *m.aspect("urn:li:corpuser:u2", "corpUserInfo", {"active": True, "displayName": "Day Analyst"}),
    *m.aspect("urn:li:tag:7f3a", "tagProperties", {"name": "Gold"}),
]
REPORT = m.dataset(dataset_urn("postgres", "shop.report"), {"id": "INT"}, upstreams=[ORDERS])


@pytest.fixture
def warrant(catalog, open_warrant):
    return open_warrant(catalog([*TABLE, *PEOPLE, *REPORT]))


def run(warrant, goal):
    return warrant.run(Request(goal=goal))


@pytest.mark.parametrize(
    ("goal", "proposed"),
    [
        ("tag orders as gold", "tag postgres orders as Gold."),
        ("put a Legal Hold tag on orders.note", "orders.note as Legal Hold. The tag is new"),
        ("set the description of orders to 'Orders, as paid'", f'It replaces "{HUMAN_TEXT}"'),
        ("add a description to orders.note: left by the buyer", 'as "left by the buyer"'),
        ("make night analyst the owner of orders", "Night Analyst an owner of postgres orders"),
        ("deprecate orders, use report instead", "is read by postgres report"),
        ("mark orders.note as deprecated", "mark postgres orders.note as deprecated"),
    ],
)
def test_it_is_written_only_once_approved_and_undo_takes_it_back(warrant, goal, proposed):
    report = run(warrant, goal)
    assert proposed in report.message
    assert run(warrant, goal).details == report.details

    approved = warrant.approve(report.run)
    assert [write.state for write in approved.writes][-1] == "applied"
    assert run(warrant, goal).message.startswith("Nothing to write")
    document = next(write.urn for write in approved.writes if write.kind == "document")
    assert {c.name: c.state for c in warrant.verify(document).checks}["evidence"] == "pass"

    assert warrant.undo(report.run).decision_status == 0
    assert run(warrant, goal).details == report.details
    undone = warrant.show(report.run)
    assert replay(Path(undone.trace)).writes == undone.writes


def test_a_description_that_changed_meanwhile_is_not_overwritten(warrant):
    first = run(warrant, "describe orders as: the first text")
    warrant.approve(run(warrant, "describe orders as: the second text").run)
    assert "its description changed" in warrant.approve(first.run).message


def test_a_new_description_keeps_the_note_of_an_approved_change(warrant):
    change = warrant.run(DROP)
    warrant.approve(change.run)
    warrant.approve(run(warrant, "describe orders as: what was bought").run)
    states = {write.kind: write.state for write in warrant.undo(change.run).writes}
    assert states["description_removal"] == "applied"
    assert "what was bought" in run(warrant, "what is orders?").message


@pytest.mark.parametrize(
    ("person", "asked"), [("analyst", "fits 2 users"), ("Nobody Known", "fits no user")]
)
def test_an_owner_is_never_guessed(warrant, person, asked):
    question = run(warrant, f"set the owner of orders to {person}")
    assert asked in question.message
    assert "make Day Analyst an owner" in warrant.resume(question.run, "Day Analyst").message


def test_a_mark_of_warrants_own_cannot_be_asked_for(warrant):
    report = run(warrant, "tag orders as Warrant-Quarantine")
    assert ("one of Warrant's own marks" in report.message, report.writes) == (True, ())
