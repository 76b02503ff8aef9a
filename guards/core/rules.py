"""How any job's rules are run: under the policy's overrides and waivers, failing closed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Final, Generic, TypeVar

from guards.core.policy import Policy, RuleOverride, Waiver
from guards.core.verdict import Finding, Outcome, worst

CaseT = TypeVar("CaseT")
Hits = Iterator[tuple[str, str]]
"""The subject and the message of each place where a rule applies."""

GUARD_FAILED: Final = "guard-failed"
_NO_OVERRIDE: Final = RuleOverride()


@dataclass(frozen=True, slots=True)
class Rule(Generic[CaseT]):
    id: str
    check: Callable[[CaseT], Hits]
    severity: Outcome = "pass"
    points: int = 0
    fixed: bool = False
    """A policy may neither soften nor waive it."""
    floor: Outcome = "pass"
    """How far an override may soften a rule that is not fixed. A waiver can go further."""

    @property
    def least_severity(self) -> Outcome:
        return self.severity if self.fixed else self.floor


def apply_rules(
    rules: Iterable[Rule[CaseT]], case: CaseT, policy: Policy, today: date
) -> list[Finding]:
    findings: list[Finding] = []
    for rule in rules:
        try:
            hits = list(rule.check(case))
        except Exception as error:
            findings.append(guard_failed(rule.id, error))
        else:
            waivers = _waivers(rule, policy, today) if hits else {}
            findings += (_finding(rule, *hit, policy, waivers) for hit in hits)
    return findings


def excused(findings: Iterable[Finding], reasons: Mapping[str, str]) -> list[Finding]:
    """`reasons` says by rule why its findings do not count. They are still shown."""
    return [
        Finding(each.rule, each.subject, each.message, waiver=reasons[each.rule])
        if each.rule in reasons
        else each
        for each in findings
    ]


def guard_failed(guard: str, error: Exception) -> Finding:
    message = f"the guard `{guard}` failed, so nothing is allowed: {type(error).__name__}: {error}"
    return Finding(GUARD_FAILED, "", message, "block")


def _waivers(rule: Rule[CaseT], policy: Policy, today: date) -> dict[str | None, Waiver]:
    """Return the first waiver in force for each subject. One for all subjects ends the search."""
    found: dict[str | None, Waiver] = {}
    for waiver in () if rule.fixed else policy.waivers:
        if waiver.rule == rule.id and today <= waiver.expires and None not in found:
            found.setdefault(waiver.subject, waiver)
    return found


def _finding(
    rule: Rule[CaseT],
    subject: str,
    message: str,
    policy: Policy,
    waivers: Mapping[str | None, Waiver],
) -> Finding:
    if waiver := waivers.get(subject) or waivers.get(None):
        reason = f"{waiver.reason} (until {waiver.expires})"
        return Finding(rule.id, subject, message, waiver=reason)
    override = policy.rules.get(rule.id, _NO_OVERRIDE)
    severity = worst([override.severity or rule.severity, rule.least_severity])
    points = rule.points if override.points is None else override.points
    return Finding(rule.id, subject, message, severity, points)
