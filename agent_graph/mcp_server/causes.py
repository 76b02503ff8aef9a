"""Tools that run the guards again on a stored run's evidence. They read no catalog."""

from typing import Annotated, Final, Literal

from pydantic import Field

from agent_graph.mcp_server.decision import Reason, reasons_of, tally
from agent_graph.mcp_server.shapes import AssetName, Page, Paged, RunId, Shape
from agent_graph.runtime.service import Warrant
from agent_graph.runtime.stored_case import stored_case
from agent_graph.views.causes import Deciding, RankedGap, named_cut, named_gaps
from guards.core.case import Judgement
from guards.core.errors import InputError
from guards.core.words import listed
from guards.jobs.explain.explanation import DecidingFact
from guards.jobs.explain.facts import columns_of
from guards.jobs.explain.missing import rank_missing
from guards.jobs.explain.simulation import Action, EvidenceEdit, facts_about, supposing

MAX_EDITS: Final = 50
MAX_VALUE_CHARACTERS: Final = 100_000
_NOT_DOWNSTREAM: Final = "not downstream"
_NOTICE: Final = (
    "A simulation on the run's stored evidence. Nothing was changed or recorded, and it allows "
    "nothing: make the facts true, then judge again."
)


class AboutAsset(Paged):
    run: RunId
    asset: AssetName | None = None


class Cut(Shape):
    run: str
    message: str
    decision: str
    facts: Page[Deciding]


def get_causal_cut(warrant: Warrant, asked: AboutAsset) -> Cut:
    """The facts that are enough for a run's verdict, and of which none can be spared.

    For a change or an incident. With `asset`, for that downstream asset's result instead.
    Other cuts may exist, so removing this one need not change the decision.
    """
    stored = stored_case(warrant.stored(asked.run))
    report = warrant.explain(stored.run, asked.asset)
    cut = (DecidingFact(**each) for each in report.details["cut"])
    facts = named_cut(cut, stored.case.snapshot)
    decision = report.details["decision"]
    return Cut(
        run=stored.run, message=report.message, decision=decision, facts=Page.of(facts, asked)
    )


class AboutRun(Paged):
    run: RunId


class Gaps(Shape):
    run: str
    gaps: Page[RankedGap]


def rank_gaps(warrant: Warrant, asked: AboutRun) -> Gaps:
    """The evidence that a change or an incident lacked, with the most worth adding first."""
    stored = stored_case(warrant.stored(asked.run))
    gaps = named_gaps(rank_missing(stored.case, stored.judgement.impact), stored.case.snapshot)
    return Gaps(run=stored.run, gaps=Page.of(gaps, asked))


class Facts(Shape):
    run: str
    assets: str
    facts: Page[str]
    """Those that name the run's column come first."""


def list_facts(warrant: Warrant, asked: AboutAsset) -> Facts:
    """What a run knew of an asset and its siblings, worded for `simulate_context_change`.

    With no `asset`, of the table that the run is about.
    """
    stored = stored_case(warrant.stored(asked.run))
    urns = [stored.urn_of(asked.asset)] if asked.asset else stored.case.plan.datasets
    facts = [f for urn in urns for f in facts_about(stored.case, stored.judgement.impact, urn)]
    columns = columns_of(stored.case)
    texts = sorted(
        dict.fromkeys(fact.text for fact in facts),
        key=lambda text: not any(column in text.lower() for column in columns),
    )
    assets = listed([stored.title(urn) for urn in urns])
    return Facts(run=stored.run, assets=assets, facts=Page.of(texts, asked))


class Supposed(Shape):
    action: Action
    asset: AssetName
    value: str = Field(default="", max_length=MAX_VALUE_CHARACTERS)
    """remove_fact: the fact, as `get_causal_cut` or `list_facts` words it. remove_asset: none.
    set_sql: the reader's new SQL, compiled. add_edge: the column that it reads from its input.
    add_label, add_owner, add_assertion, add_incident: a name."""
    column: str = Field(default="", max_length=2000)
    """The asset's own column that add_edge feeds, or that add_label marks."""


class Supposition(Paged):
    run: RunId
    edits: Annotated[list[Supposed], Field(min_length=1, max_length=MAX_EDITS)]
    """Applied in order, each to the asset and its siblings."""


class Standing(Shape):
    verdict: str
    score: int | None
    downstream: dict[str, int]


class Compared(Shape):
    asset: str
    urn: str
    was: str
    would_be: str
    reason: str | None


class Simulation(Shape):
    simulation: Literal[True]
    notice: str
    run: str
    actual: Standing
    simulated: Standing
    rules_cleared: list[str]
    simulated_reasons: Page[Reason]
    assets: Page[Compared]
    """The edited ones, then those whose result would move."""


def simulate_context_change(warrant: Warrant, asked: Supposition) -> Simulation:
    """What a stored change or incident would be judged if some facts were otherwise.

    Use it to find out which fix is worth making. The result is a simulation, never a verdict.
    `set_sql` answers for the run's own column only: judge a column that the new SQL drops as well.
    """
    stored = stored_case(warrant.stored(asked.run))
    edits = [EvidenceEdit(e.action, stored.urn_of(e.asset), e.value, e.column) for e in asked.edits]
    actual = stored.judgement
    if stored.guard(stored.case).verdict != actual.verdict:
        # The difference would be put down to the edits.
        raise InputError(f"this release judges run `{stored.run}` otherwise: run its goal again")
    simulated = stored.guard(supposing(stored.case, actual.impact, edits))
    before, after = _results(actual), _results(simulated)
    reasons = {entry.urn: entry.reason for entry in simulated.impact}
    edited = [edit.urn for edit in edits if edit.urn in before]
    moved = [urn for urn in before | after if before.get(urn) != after.get(urn)]
    assets = [
        Compared(
            asset=stored.title(urn),
            urn=urn,
            was=before.get(urn, _NOT_DOWNSTREAM),
            would_be=after.get(urn, _NOT_DOWNSTREAM),
            reason=reasons.get(urn),
        )
        for urn in dict.fromkeys([*edited, *moved])
    ]
    return Simulation(
        simulation=True,
        notice=_NOTICE,
        run=stored.run,
        actual=_standing(actual),
        simulated=_standing(simulated),
        rules_cleared=sorted(_rules(actual) - _rules(simulated)),
        simulated_reasons=reasons_of(simulated.verdict.findings),
        assets=Page.of(assets, asked),
    )


def _results(judgement: Judgement) -> dict[str, str]:
    return {entry.urn: entry.action or entry.exposure for entry in judgement.impact}


def _rules(judgement: Judgement) -> set[str]:
    return {finding.rule for finding in judgement.verdict.findings}


def _standing(judgement: Judgement) -> Standing:
    verdict = judgement.verdict
    return Standing(verdict=verdict.label, score=verdict.score, downstream=tally(judgement.impact))
