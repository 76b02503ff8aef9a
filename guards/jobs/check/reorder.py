"""Columns that keep their names and change places break only what takes them by position."""

from collections.abc import Sequence
from typing import Final

from guards.core.case import Case, Judgement
from guards.core.rules import Hits, Rule, apply_rules, excused
from guards.core.urns import entity_type
from guards.core.verdict import Outcome, decide, score_of
from guards.core.words import counted, listed
from guards.impact import Impact, trace_impact
from guards.jobs.change import LABELS
from guards.jobs.change.head import at_head, with_pull_request
from guards.jobs.change.step import ChangeStep, Head


def _reached(impact: Impact, exposure: str) -> Hits:
    for each in impact.consumers(exposure):
        # A chart picks its columns by name, whether or not it records which.
        if exposure == "exposed" or entity_type(each.urn) not in ("chart", "dashboard"):
            yield each.urn, f"{each.name}: {each.reason}"


_RULES: Final[Sequence[Rule[Impact]]] = (
    Rule("breaking-lineage", lambda impact: _reached(impact, "exposed"), "block", 35),
    Rule("unknown-consumer", lambda impact: _reached(impact, "unknown"), "review", floor="review"),
)


def judge_reorder(case: Case, step: ChangeStep, head: Head) -> Judgement:
    snapshot, [table] = at_head(case.snapshot, step, head), step.datasets
    impact = trace_impact(snapshot, table, [], case.policy.impact, reorder=head.reorder)
    findings = excused(apply_rules(_RULES, impact, case.policy, case.now.date()), head.excuses)
    at_least: Outcome = "review" if snapshot.gaps else "pass"
    moved = listed([each.column for each in step.change_set if each.column])
    readers = counted(len(impact.consumers("exposed")), "reader")
    judgement = Judgement(
        verdict=decide(findings, LABELS, at_least=at_least, score=score_of(findings)),
        message=f"{moved} changed places, which gives other values to {readers}.",
        next_step="Keep the order, or have the readers name their columns." if findings else "",
        sources=(table,),
        impact=impact.assets,
        gaps=snapshot.gaps,
    )
    return with_pull_request(judgement, step, head)
