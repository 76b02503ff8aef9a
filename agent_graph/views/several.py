"""The report of a run of several steps, which holds the report of each."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Final, cast

from agent_graph.views.report import Report, error_report
from guards.core.errors import UnavailableError
from guards.core.overall import WORST_FIRST, RunOutcome, overall_outcome
from guards.core.snapshot import Gap
from guards.core.verdict import Finding
from guards.core.words import counted, listed
from guards.jobs.change import LABELS

_COUNTED_AS: Final = {
    "error": "failed to run",
    "block": "blocked",
    "review": "to review",
    "pass": "passed",
}
_NO_PROJECT: Final = "No dbt model was found, so no model was compared."


def several_report(run: Report, results: Sequence[Report]) -> Report:
    fields = _summed_up(results)
    worst = next(each for each in results if each.outcome == fields["outcome"])
    message = f"{counted(len(results), 'result')}: {totals(results)}."
    return run.model_copy(update=fields | {"verdict": worst.verdict, "message": message})


def gate_report(check: Report, steps: Sequence[Report], outage: str | None) -> Report:
    """The worst results come first. What could not be compared is a result too."""
    paths = check.details["paths"]
    results = [*steps, *(_gap_report(*each) for each in zip(check.gaps, paths, strict=True))]
    results += (_placed_report(**each) for each in check.details.get("placed", ()))
    if outage:
        results.append(error_report(UnavailableError(outage, code="catalog_failed")))
    results.sort(key=lambda result: WORST_FIRST.index(cast(RunOutcome, result.outcome)))
    base, fields = check.details["compared_with"], _summed_up(results)
    message = f"Nothing that affects a reader differs from {base}."
    if results:
        message = f"{counted(len(results), 'result')} against {base}: {totals(results)}."
    notes = (*check.notes, *check.details.get("notes", ()))
    notes += () if check.details["has_project"] else (_NO_PROJECT,)
    stale = (name for each in (check, *steps) for name in each.details.get("full_refresh", ()))
    details = {key: check.details[key] for key in ("select", "diff") if check.details.get(key)}
    details["full_refresh"] = sorted(set(stale))
    own = {"verdict": LABELS.get(fields["outcome"]), "message": message, "notes": notes}
    return check.model_copy(update=fields | own | {"findings": (), "details": details})


def _summed_up(results: Sequence[Report]) -> dict[str, Any]:
    return {
        "outcome": overall_outcome(cast(RunOutcome, each.outcome) for each in results),
        "error": next((each.error for each in results if each.outcome == "error"), None),
        "gaps": tuple(sorted({gap for each in results for gap in each.gaps})),
        "results": tuple(results),
    }


def totals(results: Sequence[Report]) -> str:
    counts = Counter[str](each.outcome for each in results)
    return listed([f"{counts[o]:,} {word}" for o, word in _COUNTED_AS.items() if counts[o]], 5)


def _placed_report(finding: dict[str, Any], path: str, line: int | None) -> Report:
    found = Finding(**finding)
    return Report(
        outcome=found.severity,
        verdict=LABELS[found.severity],
        message=found.message,
        findings=(found,),
        details={"path": path, "line": line},
    )


def _gap_report(gap: Gap, path: str) -> Report:
    return Report(
        outcome="review",
        verdict=LABELS["review"],
        message=gap.message,
        findings=(Finding("evidence-gap", gap.subject, gap.message, "review"),),
        gaps=(gap,),
        details={"path": path},
    )
