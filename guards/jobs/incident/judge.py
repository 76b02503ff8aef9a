"""The containment verdict: the worst asset's action."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Final

from guards.builders.containment.selector import held_nodes
from guards.core.case import AssetImpact, Case, Judgement, each_once
from guards.core.failure import Failure, describe_failure
from guards.core.urns import name_of
from guards.core.verdict import Finding, Outcome, decide
from guards.core.words import counted, listed
from guards.jobs.incident.actions import OUTCOMES, RANK, contain
from guards.jobs.incident.counts import bad_row_counts
from guards.jobs.incident.failure import (
    failure_fields,
    failures_of,
    signals_of,
    state_of,
    unknown_columns,
)

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "continue",
    "review": "require_review",
    "block": "quarantine",
}
_NEXT_STEPS: Final = {
    "quarantine": "Hold what is quarantined or under review, then prove a repair with "
    "`warrant incident recover`.",
    "require_review": "Hold what is under review until its owners have checked it.",
    "monitor": "Let it run, and watch what is monitored.",
    "continue": "Nothing downstream needs to stop. Repair the table itself.",
}


def judge_incident(case: Case) -> Judgement:
    failures = failures_of(case)
    entries = contain(case, failures)
    findings = list(_findings(case, failures))
    if not (failures or findings):
        reasons = listed([signal.description for signal in signals_of(case)])
        verdict = decide([], {"pass": "ignored"})
        return Judgement(verdict, f"There is nothing to contain: {reasons}.")
    in_doubt = ["require_review" for finding in findings if finding.severity == "review"]
    actions = {entry.action or "" for entry in entries}
    action = max([*actions, *in_doubt], key=RANK.__getitem__, default="continue")
    return Judgement(
        verdict=replace(decide(findings, LABELS, at_least=OUTCOMES[action]), label=action),
        message=" ".join([*unknown_columns(case), _summary(failures, each_once(entries))]),
        next_step=_NEXT_STEPS[action] if failures else "Run the check again.",
        sources=tuple(dict.fromkeys(failure.dataset for failure in failures)),
        impact=tuple(entries),
        gaps=case.snapshot.gaps,
        # Bad rows are why the run is made, so finding them is no failed check.
        checks=tuple(
            count.check(f"count of {rule}", counted(count.found or 0, "bad row"), holds=True)
            for rule, count in bad_row_counts(case).items()
        ),
        details={
            "failures": [failure_fields(failure) for failure in failures],
            "dbt_held": held_nodes(case.snapshot, entries),
        },
    )


def _findings(case: Case, failures: Sequence[Failure]) -> Iterator[Finding]:
    for failure in failures:
        message = f"{describe_failure(failure)} ({failure.severity} severity)"
        yield Finding("bad-data", failure.dataset, message)
    for signal in signals_of(case):
        if state_of(signal, case.policy.incident) == "unknown":
            message = f"{signal.description}, which is neither bad data nor a pass"
            yield Finding("no-result", signal.dataset or "", message, "review")
    for gap in case.snapshot.gaps:
        message = f"{name_of(gap.subject)}: {gap.message}"
        yield Finding("evidence-gap", gap.subject, message, "review")


def _summary(failures: Sequence[Failure], entries: Sequence[AssetImpact]) -> str:
    if not failures:
        return "No failure is established, and neither is health."
    if not entries:
        return "No downstream asset was found."
    actions = Counter(entry.action for entry in entries)
    words = {"require_review": "to review", "continue": "may continue"}
    counts = [
        f"{actions[action]:,} {words.get(action, f'to {action}')}"
        for action in reversed(RANK)
        if action in actions
    ]
    return f"{counted(len(entries), 'downstream asset')}: {listed(counts)}."
