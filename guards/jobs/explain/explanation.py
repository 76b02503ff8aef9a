"""One decision's cut, what each of its facts changes, and what is missing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Final

from guards.core.case import Case, Judgement
from guards.core.errors import InputError
from guards.jobs.explain.cut import causal_cut
from guards.jobs.explain.facts import Fact, around, facts_of, targets_of, with_only
from guards.jobs.explain.missing import MissingEvidence, rank_missing

MAX_ASSETS_JUDGED: Final = 2_000_000
"""Over all the guard's runs, which keeps an explanation to about a minute."""


@dataclass(frozen=True, slots=True)
class DecidingFact:
    subject: str
    fact: str
    without: str
    """The decision from the rest of the cut."""
    without_in_full: str
    """The decision from all the other evidence, which may hold a second reason."""


@dataclass(frozen=True, slots=True)
class Explanation:
    asset: str | None
    decision: str
    cut: tuple[DecidingFact, ...]
    missing: tuple[MissingEvidence, ...]


def explain(case: Case, guard: Callable[[Case], Judgement], asset: str | None) -> Explanation:
    """Explain the verdict or, given a downstream asset's URN, that asset's result."""
    judgement = guard(case)
    snapshot, targets = case.snapshot, targets_of(case)
    if asset:
        nearby = around(snapshot, asset, judgement.impact).assets
        members = {urn: snapshot.assets[urn] for urn in sorted(targets)}
        snapshot = replace(snapshot, assets={**nearby, **members})
    facts = facts_of(replace(case, snapshot=snapshot), judgement.impact)
    runs = count(1)

    def decide(some: Sequence[Fact]) -> str:
        if next(runs) * len(snapshot.assets) > MAX_ASSETS_JUDGED:
            raise InputError("too many facts decide this together: name one asset to explain")
        return decision_of(guard(replace(case, snapshot=with_only(snapshot, targets, some))), asset)

    cut = causal_cut(facts, decide)
    deciding = tuple(
        DecidingFact(
            fact.subject,
            fact.text,
            without=decide([other for other in cut if other is not fact]),
            without_in_full=decide([other for other in facts if other is not fact]),
        )
        for fact in cut
    )
    missing = (m for m in rank_missing(case, judgement.impact) if not asset or asset in m.settles)
    return Explanation(asset, decision_of(judgement, asset), deciding, tuple(missing))


def decision_of(judgement: Judgement, asset: str | None) -> str:
    if asset is None:
        return judgement.verdict.label
    entry = next((entry for entry in judgement.impact if entry.urn == asset), None)
    return (entry.action or entry.exposure) if entry else "not downstream"
