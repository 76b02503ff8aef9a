"""What the write would change, and who should know of it."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Final

from guards.core.case import Case, Judgement, ReportTable
from guards.core.errors import InputError
from guards.core.plan import Step
from guards.core.snapshot import Asset, Column
from guards.core.urns import name_of
from guards.core.verdict import Outcome, decide
from guards.core.words import listed
from guards.jobs.question import lineage
from guards.jobs.question.answer import owner_names
from guards.jobs.question.step import QuestionStep
from guards.records.writeback.annotations import Action, Annotation
from guards.records.writeback.marks import TAG_PREFIX, without_blocks
from guards.records.writeback.plan import Proposal

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "allowed",
    "review": "incomplete",
    "block": "refused",
}


class AnnotationStep(Step):
    job: str = "annotation"
    action: Action
    column: str | None = None
    to: str = ""
    """The tag, the owner, the description, or the note of a deprecation."""


def judge_annotation(case: Case) -> Judgement:
    """The fact `name` is what people call the tag or the owner."""
    step, snapshot = AnnotationStep.of(case.plan), case.snapshot
    asset = snapshot.assets[step.datasets[0]]
    column = asset.column(step.column) if step.column else None
    _refuse_what_cannot_be_written(step, asset, column)
    subject = f"{asset.title}.{column.name}" if column else asset.title
    name = case.facts.get("name", step.to)
    verdict = decide([], LABELS, at_least="review" if snapshot.gaps else "pass")
    if _is_so_already(step, asset, column):
        message = f"Nothing to write: the catalog already says so of {subject}."
        return Judgement(verdict, message, sources=(asset.urn,), gaps=snapshot.gaps)
    summary = {
        "tag": f"tag {subject} as {name}",
        "describe": f'describe {subject} as "{step.to}"',
        "set_owner": f"make {name} an owner of {subject}",
        "deprecate": f"mark {subject} as deprecated" + (f' ("{step.to}")' if step.to else ""),
    }[step.action]
    before = without_blocks((column or asset).description) if step.action == "describe" else ""
    path = column.path if column else ""
    annotation = Annotation(step.action, asset.urn, summary, step.to, path, before)
    remark, tables = _remark(case, step, before)
    return Judgement(
        verdict,
        f"Once approved, this will {summary}. {remark}".strip(),
        sources=(asset.urn,),
        gaps=snapshot.gaps,
        tables=tables,
        details={"annotation": asdict(annotation)},
    )


def propose_annotation(judgement: Judgement) -> Proposal | None:
    if "annotation" not in judgement.details:
        return None
    annotation = Annotation(**judgement.details["annotation"])
    return Proposal(
        kind="annotation",
        title=f"Annotation of {name_of(annotation.asset)}",
        summary=(f"Asked and approved: {annotation.summary}.",),
        assets=(annotation.asset,),
        details=judgement.details,
        annotation=annotation,
    )


def _refuse_what_cannot_be_written(
    step: AnnotationStep, asset: Asset, column: Column | None
) -> None:
    if step.column and column is None:
        raise InputError(f"{asset.title} has no column `{step.column}`: name the table that has it")
    if column and step.action == "set_owner":
        raise InputError("a column has no owner of its own: name only the table")
    if step.action != "deprecate" and not step.to.strip():
        raise InputError("there is nothing to write: give the tag, the owner or the description")
    if step.to.lower().startswith(TAG_PREFIX.lower()) or without_blocks(step.to) != step.to.strip():
        raise InputError("that would pass for one of Warrant's own marks: use other words")


def _is_so_already(step: AnnotationStep, asset: Asset, column: Column | None) -> bool:
    return {
        "tag": any(label.urn == step.to for label in (column or asset).labels),
        "describe": without_blocks((column or asset).description) == step.to,
        "set_owner": any(owner.urn == step.to for owner in asset.owners),
        "deprecate": column.deprecated if column else asset.deprecation is not None,
    }[step.action]


def _remark(case: Case, step: AnnotationStep, before: str) -> tuple[str, tuple[ReportTable, ...]]:
    if step.action == "deprecate":
        asked = QuestionStep(topic="downstream", datasets=step.datasets, column=step.column)
        readers = lineage.downstream(Case(asked, case.snapshot, case.policy, case.now))
        return f"That warns people, and stops nothing. {readers.message}", readers.tables
    if step.action == "set_owner":
        others = owner_names(case.snapshot, step.datasets[0])
        return (f"Its other owners stay: {others}." if others else ""), ()
    if step.action == "tag" and case.facts.get("is_new"):
        alike = listed(case.facts.get("alike", ()))
        return f"The tag is new{f'; the catalog already has {alike}' if alike else ''}.", ()
    return (f'It replaces "{before}".' if before else ""), ()
