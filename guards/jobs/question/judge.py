"""A question passes when its evidence is whole, and asks for review when it is not."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Final, get_args

from guards.core.case import Case, Judgement, ReportTable
from guards.core.errors import InputError
from guards.core.plan import Topic
from guards.core.verdict import Outcome, decide
from guards.jobs.question import columns, documents, facts, lineage, listings, pairs, queries, trust
from guards.jobs.question.answer import Answer
from guards.jobs.question.step import QuestionStep

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "answered",
    "review": "incomplete",
    "block": "unanswered",
}
_OF_ONE_TABLE: Final[Mapping[Topic, Callable[[Case], Answer]]] = {
    "owner": facts.owner,
    "meaning": facts.meaning,
    "upstream": lineage.upstream,
    "downstream": lineage.downstream,
    "columns": columns.columns,
    "computed": columns.computed,
    "unused": columns.unused,
    "queries": queries.observed,
    "trust": trust.trust,
    "history": trust.history,
}
_OF_SEVERAL: Final[Mapping[Topic, Callable[[Case], Answer]]] = {
    "pii": facts.pii,
    "incidents": facts.incidents,
    "join": pairs.join,
    "path": pairs.path,
    "compare": pairs.compare,
    "popular": queries.popular,
    "validity": queries.validity,
    "find": listings.found,
    "list": listings.listing,
    "unowned": listings.listing,
    "term": documents.term,
    "runbook": documents.runbook,
}


def answer_question(case: Case) -> Judgement:
    if (topic := QuestionStep.of(case.plan).topic) is None:
        raise InputError(f"the question has no topic: give one of {', '.join(get_args(Topic))}")
    answer = _OF_SEVERAL[topic](case) if topic in _OF_SEVERAL else _for_each_copy(case, topic)
    gaps = case.snapshot.gaps
    subjects = [case.snapshot.assets[urn] for urn in case.plan.datasets]
    deleted = "".join(f" {a.title} is soft-deleted." for a in subjects if a.presence == "removed")
    has_said_holds = topic in ("trust", "incidents")
    held = "" if has_said_holds else "".join(f" {each}" for each in facts.held(case))
    return Judgement(
        verdict=decide([], LABELS, at_least="review" if gaps else "pass"),
        message=answer.message + deleted + held,
        next_step="Close the gaps in the evidence, then ask again." if gaps else "",
        sources=answer.sources,
        gaps=gaps,
        tables=answer.tables,
    )


def _for_each_copy(case: Case, topic: Topic) -> Answer:
    step = QuestionStep.of(case.plan)
    if not step.datasets:
        raise InputError("that question is about a table: name one")
    answers = []
    tables: list[ReportTable] = []
    for urn in step.datasets:
        one = replace(case, plan=step.model_copy(update={"datasets": (urn,)}))
        answers.append(_OF_ONE_TABLE[topic](one))
        of = f": {case.snapshot.assets[urn].title}" if len(step.datasets) > 1 else ""
        tables += (replace(table, title=table.title + of) for table in answers[-1].tables)
    sources = dict.fromkeys(source for each in answers for source in each.sources)
    return Answer("\n".join(each.message for each in answers), tuple(sources), tuple(tables))
