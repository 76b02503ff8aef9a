"""The likeliest cause, its owners, the runbook that applies, and what to do about it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Final

from guards.core.case import Case, Judgement
from guards.core.plan import Step
from guards.core.verdict import Outcome, decide
from guards.core.words import counted, listed
from guards.jobs.investigation.suspects import Lineup, suspects_behind, table_of_suspects
from guards.jobs.question import lineage
from guards.jobs.question.answer import owner_names, table_of, urns_of
from guards.jobs.question.documents import runbook_for
from guards.jobs.question.step import QuestionStep

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "investigated",
    "review": "incomplete",
    "block": "unanswered",
}


class InvestigationStep(Step):
    job: str = "investigation"
    column: str | None = None
    description: str | None = None
    """The symptom, in the user's words."""


def investigate(case: Case) -> Judgement:
    step, snapshot = InvestigationStep.of(case.plan), case.snapshot
    runbook = runbook_for(case, step.description or "", snapshot.assets)
    lineup = suspects_behind(case, step.datasets, step.column, runbook.text if runbook else "")
    subject = listed([snapshot.assets[urn].title for urn in step.datasets])
    message, next_step = _finding(case, subject, lineup)
    if step.column and not lineup.suspects:
        origins = lineage.upstream(replace(case, plan=QuestionStep.of(step)))
        message += f" {origins.message}"
    tables = table_of_suspects(case, "Suspects, the likeliest first", lineup)
    if not lineup.suspects:
        rows = ((each.title, owner_names(snapshot, each.urn)) for each in lineup.looked_at)
        tables = table_of("Looked at, the nearest first", ("Asset", "Owners"), rows)
    sources = urns_of(each.asset for each in lineup.suspects) or urns_of(lineup.looked_at)
    if runbook:
        message += f'\n\nFrom "{runbook.title}":\n{runbook.opening}'
        sources += (runbook.urn,)
    return Judgement(
        decide([], LABELS, at_least="review" if snapshot.gaps else "pass"),
        message,
        next_step,
        sources=sources,
        gaps=snapshot.gaps,
        tables=tables,
        details=_subject(lineup),
    )


def _finding(case: Case, subject: str, lineup: Lineup) -> tuple[str, str]:
    count = counted(len(lineup.looked_at), "asset")
    state_it = 'Once you know which column is bad, say "contain TABLE.COLUMN".'
    if not lineup.suspects:
        nothing = "no failed assertion, incident, hold or recent change"
        message = f"For {subject} and what feeds it ({count}), the catalog records {nothing}."
        return f"{message} That does not show that they are healthy.", state_it
    first = lineup.suspects[0]
    owners = owner_names(case.snapshot, first.asset.urn)
    ask = f"Ask {owners}." if owners else "It has no recorded owner."
    found = f"{first.asset.title}: {first.signs[0].text}. {ask}"
    if not any(sign.is_failure for sign in first.signs):
        message = f"No failure is recorded for {subject} or what feeds it. Look first at {found}"
        return message, 'If its values are bad, say so ("it has negative values"), or "contain it".'
    message = f"The likeliest cause of what you see in {subject} is {found}"
    return message, 'Say "contain it" to see what must stop. Nothing is held until you approve.'


def _subject(lineup: Lineup) -> dict[str, Any]:
    """What "it" means in the next goal."""
    if not lineup.suspects:
        return {}
    first = lineup.suspects[0]
    return {"subject": {"datasets": [first.asset.urn], "column": first.signs[0].column}}
