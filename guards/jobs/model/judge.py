"""The verdict on a draft. Who wrote it makes no difference."""

from collections.abc import Mapping
from typing import Final

from pydantic import TypeAdapter

from guards.core.case import Case, Judgement, ReportTable
from guards.core.rules import apply_rules
from guards.core.verdict import Check, Outcome, decide
from guards.core.words import counted
from guards.jobs.lease.terms import LeaseIndex
from guards.jobs.model.draft import Attempt, ModelDraft
from guards.jobs.model.rules import RULES

LABELS: Final[Mapping[Outcome, str]] = {"pass": "accepted", "block": "rejected"}
_ATTEMPT: Final = TypeAdapter(Attempt)


def draft_of(case: Case) -> ModelDraft:
    return ModelDraft(
        _ATTEMPT.validate_python(case.facts["draft"]), LeaseIndex(case.snapshot), case.policy
    )


def judge_model(case: Case) -> Judgement:
    draft = draft_of(case)
    verdict = decide(apply_rules(RULES, draft, case.policy, case.now.date()), LABELS)
    attempt, number = draft.attempt, case.facts.get("number")
    sources = tuple(sorted(set(draft.bound.values())))
    subject = f"The model's draft {number}" if number else "The draft"
    message = f"{subject} reads {counted(len(sources), 'table')}, and every name is in the catalog."
    next_step = (
        "Check that it means what you asked for, then move the SQL, schema.yml and the lease "
        "into your dbt project."
    )
    if verdict.outcome == "block":
        message = f"{subject} was rejected, so no file was written."
        next_step = "Correct the SQL, and hand it in with --sql."
    lines = tuple((line,) for line in attempt.sql.splitlines() if line.strip())
    return Judgement(
        verdict=verdict,
        message=message,
        next_step=next_step,
        sources=sources,
        gaps=case.snapshot.gaps,
        checks=(_trial_check(attempt),),
        tables=(ReportTable("The draft", (), lines),) if number and lines else (),
        details={"model": attempt.name, "sql": attempt.sql, "drafts": number or 1},
    )


def _trial_check(attempt: Attempt) -> Check:
    name, trial = "runs on fixtures", attempt.trial
    if trial is None:
        return Check(name, "not_run", "only a query whose names resolve is run")
    if trial.error:
        return Check(name, "fail", trial.error)
    return Check(name, "pass", f"{counted(trial.rows, 'row')} in DuckDB")
