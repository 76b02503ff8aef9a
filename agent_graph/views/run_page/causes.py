"""The facts that decide a change or an incident, and the evidence most worth adding."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Final

from agent_graph.jobs import job_named
from agent_graph.views.causes import Deciding, RankedGap, named_cut, named_gaps, title_in
from guards.core.case import Case, Judgement
from guards.core.errors import InputError, WarrantError
from guards.core.rules import GUARD_FAILED
from guards.jobs.explain.explanation import explain
from guards.jobs.explain.missing import rank_missing

MOST_ASSETS_JUDGED: Final = 6000
"""Over all the guard's runs. A page opens at once, where `warrant explain` may take a minute."""
_FEWEST_RUNS: Final = 20


@dataclass(frozen=True)
class Causes:
    cut: list[Deciding] | None
    """None if it was not found, which leaves it to `warrant explain`."""
    missing: list[RankedGap]
    copies: Sequence[str] = ()
    """The failed table's siblings, by title, where they alone give the verdict."""
    nearest: str | None = None
    """The nearest other asset that gets it. If there is one, `cut` is that asset's."""


def causes_of(case: Case, judgement: Judgement) -> Causes | None:
    if case.plan.job not in ("change", "incident") or not case.plan.datasets:
        return None
    missing = named_gaps(rank_missing(case, judgement.impact), case.snapshot)
    causes = Causes(_cut(case, judgement, None), missing)
    worst = [entry for entry in judgement.impact if entry.action == judgement.verdict.label]
    copies = [title_in(case.snapshot, entry.urn) for entry in worst if entry.via == "sibling"]
    if causes.cut != [] or not copies:
        return causes
    readers = sorted((len(entry.path), entry.urn) for entry in worst if entry.via != "sibling")
    if readers and (cut := _cut(case, judgement, nearest := readers[0][1])):
        return replace(causes, cut=cut, copies=copies, nearest=title_in(case.snapshot, nearest))
    return replace(causes, copies=copies)


def _cut(case: Case, judgement: Judgement, asset: str | None) -> list[Deciding] | None:
    judge, runs = job_named(case.plan.job).judge, count(1)
    allowed = MOST_ASSETS_JUDGED // max(len(case.snapshot.assets), 1)

    def within_limit(some: Case) -> Judgement:
        if next(runs) > allowed:
            raise InputError("too many facts decide this together")
        return judge(some)

    if allowed < _FEWEST_RUNS or any(f.rule == GUARD_FAILED for f in judgement.verdict.findings):
        return None
    try:
        found = explain(case, within_limit, asset)
    except WarrantError:
        return None
    # A later release's guards may decide otherwise, and their cut would not explain this verdict.
    return (
        named_cut(found.cut, case.snapshot) if found.decision == judgement.verdict.label else None
    )
