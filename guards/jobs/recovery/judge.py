"""The recovery verdict, and whether the hold may be lifted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Final

from pydantic import TypeAdapter

from guards.core.case import Case, Judgement, ReportTable
from guards.core.failure import Failure
from guards.core.snapshot import Assertion
from guards.core.verdict import Check, Finding, Outcome, decide
from guards.core.words import counted, listed
from guards.dbt.assets import FROM_MANIFEST
from guards.jobs.incident.counts import bad_row_counts
from guards.jobs.recovery.containment import Containment
from guards.jobs.recovery.invariants import invariants, unjudged_rows
from guards.jobs.recovery.measure import Measures

LABELS: Final[Mapping[Outcome, str]] = {"pass": "verified", "block": "rejected"}


@dataclass(frozen=True, slots=True)
class Candidate:
    name: str
    sha256: str
    measures: Measures


def candidates_of(case: Case) -> list[Candidate]:
    return TypeAdapter(list[Candidate]).validate_python(case.facts["candidates"])


def containment_of(case: Case) -> Containment:
    return Containment.model_validate(case.facts["containment"])


def judge_recovery(case: Case) -> Judgement:
    has_trusted = "trusted" in case.facts["files"]
    tolerance = case.policy.incident.tolerance
    tried = []
    for candidate in candidates_of(case):
        checks = tuple(invariants(candidate.measures, has_trusted=has_trusted, tolerance=tolerance))
        tried.append((candidate, checks, list(_faults(candidate, checks, has_trusted=has_trusted))))
    chosen, checks, faults = min(
        tried, key=lambda each: (bool(each[0].measures.objection), len(each[2]))
    )
    findings = [fault for *_, found in tried for fault in found] if faults else []
    in_table = [
        count.check(
            f"the table keeps {rule}", counted(count.found or 0, "bad row"), holds=not count.found
        )
        for rule, count in bad_row_counts(case).items()
    ]
    waiting = [*_still_broken(case), *unhealthy_assertions(case)]
    if faults and not (chosen.measures.failing or chosen.measures.objection):
        message = "No row of --bad shows the failure, so no repair is proved and the hold stays."
        next_step = "Export the rows as they were before any repair, and try again."
    elif faults:
        message = "No repair is real, so the hold stays."
        next_step = "Mend the repair, and try again."
    elif chosen.measures.unjudged:
        waiting = [unjudged_rows(chosen.measures), *waiting]
        message = f"{chosen.name} repairs the trusted rows, but the hold stays: {listed(waiting)}."
        next_step = "Repeat this command with a --rule that tells a good row from a bad one."
    elif waiting:
        message = f"{chosen.name} is a real repair, but the hold stays: {listed(waiting)}."
        is_dbt = FROM_MANIFEST in case.snapshot.assets[case.plan.datasets[0]].properties
        rerun = "`dbt build`" if is_dbt else "the assertions again"
        next_step = f"Apply the repair, run {rerun}, then repeat this command."
    else:
        message = (
            f"{chosen.name} is a real repair of {counted(chosen.measures.failing, 'bad key')}."
        )
        next_step = "Apply the repair to the table, and only then approve the release."
    engine = case.facts.get("engine", "DuckDB")  # Older evidence names none.
    rows = tuple(
        (
            each.name,
            "rejected" if found else "verified",
            found[0].message.partition(": ")[2] if found else "",
        )
        for each, _, found in tried
    )
    return Judgement(
        verdict=decide(findings, LABELS),
        message=message,
        next_step=next_step,
        sources=case.plan.datasets,
        gaps=case.snapshot.gaps,
        checks=(
            *(c if c.state == "not_run" else replace(c, engine=engine) for c in checks),
            *in_table,
        ),
        tables=(ReportTable("Repairs", (), rows),) if len(rows) > 1 else (),
        details={
            "repair": None if faults else {"name": chosen.name, "sha256": chosen.sha256},
            "files": dict(case.facts["files"]),
            "tolerance": tolerance,
            "awaiting": waiting,
            "incidents": list(containment_of(case).incidents),
        },
    )


def _still_broken(case: Case) -> Iterator[str]:
    for rule, count in bad_row_counts(case).items():
        if count.found is None:
            yield f"{count.problem}, for {rule}"
        elif count.found:
            yield f"the table still has {counted(count.found, 'row')} against {rule}"


def unhealthy_assertions(case: Case) -> list[str]:
    """One passing check must not hide another that failed or broke, on whatever column."""
    members, containment = case.snapshot.with_siblings(case.plan.datasets[0]), containment_of(case)
    found = []
    for each in (each for member in members for each in member.assertions):
        name, reads_failure = each.name or each.urn, _reads_failure(each, containment.failures)
        is_old = each.result_at == containment.last_runs.get(each.urn)
        # One that lists no column is about the whole table, so it may bear on the failure.
        must_have_run = reads_failure or not each.columns
        if each.result != "SUCCESS" and (each.result or must_have_run):
            found.append(f"the assertion {name} last reported {each.result or 'nothing'}")
        # A success from before the incident says nothing about the repaired values.
        elif reads_failure and is_old and case.policy.incident.rerun_assertions:
            found.append(f"the assertion {name} has not run since the incident")
    urns = {member.urn for member in members}
    return found + [gap.message for gap in case.snapshot.gaps if gap.subject in urns]


def _reads_failure(assertion: Assertion, failures: Sequence[Failure]) -> bool:
    if not all(failure.columns for failure in failures):
        return True
    text = " ".join([*assertion.columns, assertion.logic, *assertion.parameters.values()])
    failed = (re.escape(name) for failure in failures for name in failure.columns)
    return any(re.search(rf"(?<!\w){name}(?!\w)", text, re.IGNORECASE) for name in failed)


def _faults(
    candidate: Candidate, checks: Sequence[Check], *, has_trusted: bool
) -> Iterator[Finding]:
    for check in checks:
        if check.state == "fail":
            message = f"{candidate.name}: not true that {check.name} ({check.detail})"
            yield Finding("false-repair", "", message, "block")
    if candidate.measures.changed and not has_trusted:
        changed = f"it changes values in {candidate.measures.changed:,} rows"
        message = f"{candidate.name}: {changed}, which only --trusted rows can vouch for"
        yield Finding("unproved-values", "", message, "block")
