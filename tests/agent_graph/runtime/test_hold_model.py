"""Events and decisions in any order, against a small model of what is held."""

import json
import re
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from agent_graph.config.settings import Settings
from agent_graph.event_queue.attempt import attempt
from tests.support import events as e
from tests.support.browser import serving
from tests.support.holds import REACHED, READS, SALES, SHOP, open_incidents, repaired, tags

COLUMNS = st.sampled_from(sorted(REACHED))
PICKS = st.integers(0, 5)


@dataclass
class Hold:
    column: str
    state: str = "proposed"


@dataclass
class Run:
    id: str
    hold: Hold
    is_release: bool = False
    decision: str = "pending"


class Team(RuleBasedStateMachine):
    def __init__(self, source, home):
        super().__init__()
        self.stack = ExitStack()
        values = {"catalog": [source], "home": home, "planner": "rules", "event_secret": e.SECRET}
        self.site = self.stack.enter_context(serving(Settings(**values)))
        self.warrant = self.site.warrant
        self.holds = {column: Hold(column) for column in REACHED}
        self.runs, self.events = [], []

    def teardown(self):
        self.stack.close()

    def send(self, number, column):
        fields = {"format": 1, "dataset": SALES, "column": column, "rule": f"{column} >= 0"}
        signed = e.signed(f"event-{number}", json.dumps(fields).encode())
        run = self.site.send("POST", "/v1/events", None, **signed).json()["run"]
        attempt(self.warrant.event_queue(), run, 1, "here", back_off=())
        return run

    def end(self, hold, state):
        hold.state, self.holds[hold.column] = state, Hold(hold.column)

    def pick(self, number, runs=None):
        runs = runs or self.runs
        return runs[-1 - number % len(runs)]

    def repairable(self):
        return [run for run in self.runs if not run.is_release and run.hold.state == "held"]

    @initialize(column=COLUMNS)
    def begin_with_a_hold(self, column):
        self.event(column)
        self.approve(0)

    @rule(column=COLUMNS)
    def event(self, column):
        run = self.send(len(self.events), column)
        self.events.append((column, run))
        self.runs.append(Run(run, self.holds[column]))

    @rule(number=PICKS)
    def duplicate(self, number):
        number %= len(self.events)
        column, run = self.events[number]
        assert self.send(number, column) == run

    @precondition(repairable)
    @rule(number=PICKS, is_released=st.booleans())
    def recover(self, number, is_released):
        run = self.pick(number, self.repairable())
        self.runs.append(Run(repaired(self.warrant, run.id, run.hold.column).run, run.hold, True))
        if is_released:
            self.approve(0)

    @rule(number=PICKS)
    def approve(self, number):
        run = self.pick(number)
        if self.shown(run) == "pending":
            run.decision = "approved"
            if run.is_release:
                self.end(run.hold, "released")
            else:
                run.hold.state = "held"
        assert self.warrant.approve(run.id).decision_status == int(run.decision != "approved")

    @rule(number=PICKS)
    def reject(self, number):
        run = self.pick(number)
        if self.shown(run) == "pending":
            run.decision = "rejected"
        assert self.warrant.reject(run.id).decision_status == int(run.decision != "rejected")

    @rule(number=PICKS)
    def undo(self, number):
        run = self.pick(number)
        if self.can_undo(run):
            run.decision = "undone"
            self.end(run.hold, "withdrawn")
        assert self.warrant.undo(run.id).decision_status == int(run.decision != "undone")

    def can_undo(self, run):
        return run.decision == "approved" and not run.is_release and run.hold.state == "held"

    def shown(self, run):
        is_over = run.hold.state in ("released", "withdrawn")
        return "superseded" if run.decision == "pending" and is_over else run.decision

    def shown_hold(self, hold):
        waiting = [run for run in self.runs if run.hold is hold and run.decision == "pending"]
        if hold.state == "held" and any(run.is_release for run in waiting):
            return "repair_verified"
        return "withdrawn" if hold.state == "proposed" and not waiting else hold.state

    @invariant()
    def the_catalog_agrees(self):
        held = sorted(column for column, hold in self.holds.items() if hold.state == "held")
        counts = {urn: sum(urn in REACHED[column] for column in held) for urn in READS}
        assert tags(self.warrant) == {
            u: ["Hold"] * n + ["Quarantine"] for u, n in counts.items() if n
        }
        listed = self.warrant.holds()
        assert not listed.gaps
        assert sorted((h.failures[0].columns[0], set(h.quarantined)) for h in listed.holds) == [
            (column, REACHED[column]) for column in held
        ]
        assert open_incidents(self.warrant) == sorted(u for h in listed.holds for u in h.incidents)
        assert len(open_incidents(self.warrant)) == len(held)

    @invariant()
    def each_page_agrees(self):
        for run in self.runs:
            page = self.site.get(f"/runs/{run.id}").text
            decision = re.search(r'aria-label="Decision">\s*<p><span class="badge (\w+)', page)[1]
            hold = re.search(r'id="hold" data-state="(\w+)', page)[1]
            assert (decision, hold) == (self.shown(run), self.shown_hold(run.hold))
            assert (f"{run.id}/approve" in page) == (self.shown(run) == "pending")
            assert (f"{run.id}/undo" in page) == self.can_undo(run)


@pytest.mark.slow
def test_any_order_of_events_and_decisions(catalog, tmp_path):
    source, numbers = catalog(*SHOP), count()
    run_state_machine_as_test(
        lambda: Team(source, tmp_path / f"home-{next(numbers)}"),
        settings=settings(max_examples=8, stateful_step_count=20),
    )
