"""A question passes when its evidence is whole, and asks for review when it is not."""

from collections.abc import Callable, Mapping
from typing import Final

from guards.core.case import Case, Judgement
from guards.core.errors import InputError
from guards.core.plan import Topic
from guards.core.verdict import Outcome, decide
from guards.jobs.question import facts, lineage
from guards.jobs.question.answer import Answer
from guards.jobs.question.step import QuestionStep

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "answered",
    "review": "incomplete",
    "block": "unanswered",
}
_ANSWERS: Final[Mapping[Topic, Callable[[Case], Answer]]] = {
    "owner": facts.owner,
    "meaning": facts.meaning,
    "pii": facts.pii,
    "incidents": facts.incidents,
    "upstream": lineage.upstream,
    "downstream": lineage.downstream,
}


def answer_question(case: Case) -> Judgement:
    if (topic := QuestionStep.of(case.plan).topic) is None:
        raise InputError(f"the question has no topic: give one of {', '.join(_ANSWERS)}")
    answer, gaps = _ANSWERS[topic](case), case.snapshot.gaps
    subjects = [case.snapshot.assets[urn] for urn in case.plan.datasets]
    deleted = "".join(f" {a.title} is soft-deleted." for a in subjects if a.presence == "removed")
    return Judgement(
        verdict=decide([], LABELS, at_least="review" if gaps else "pass"),
        message=answer.message + deleted,
        next_step="Close the gaps in the evidence, then ask again." if gaps else "",
        sources=answer.sources,
        gaps=gaps,
        tables=answer.tables,
    )
