"""Reads a policy, and refuses one that would not do what its author meant."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from agent_graph.adapters.inputs import parse_toml, read_text, respelt, validated
from agent_graph.jobs import JOBS, job_named
from guards.core.errors import InputError
from guards.core.policy import Policy
from guards.core.verdict import SEVERITY


def load_policy(path: Path | None) -> Policy:
    if path is None:
        return Policy()
    values = respelt(parse_toml(read_text(path), path), Policy)
    if values.get("version", 1) != 1:
        raise InputError(f"`{path}` has version {values['version']!r}: this release reads 1")
    policy = validated(Policy, values, path)
    if policy.rules or policy.waivers:
        policy = _with_lower_case_rules(policy, path)
        _check_rules(policy, path)
    return policy


def policy_fields(policy: Policy) -> dict[str, Any]:
    """Only what differs from the defaults, so that a comment or a restated default is no change."""
    return policy.model_dump(mode="json", exclude_defaults=True)


def _with_lower_case_rules(policy: Policy, path: Path) -> Policy:
    rules = {name.lower(): override for name, override in policy.rules.items()}
    if len(rules) < len(policy.rules):
        raise InputError(f"`{path}` names a rule twice, in two letter cases: keep one")
    waivers = tuple(each.model_copy(update={"rule": each.rule.lower()}) for each in policy.waivers)
    return policy.model_copy(update={"rules": rules, "waivers": waivers})


def _check_rules(policy: Policy, path: Path) -> None:
    rules = {rule.id: rule for name in JOBS for rule in job_named(name).rules}
    for name in (*policy.rules, *(waiver.rule for waiver in policy.waivers)):
        if name not in rules:
            near = get_close_matches(name, rules, n=1)
            remedy = f"did you mean `{near[0]}`?" if near else "see docs/rules.md"
            raise InputError(f"`{path}` names the rule `{name}`, which does not exist: {remedy}")
    for name, override in policy.rules.items():
        least = rules[name].least_severity
        if override.severity and SEVERITY[override.severity] < SEVERITY[least]:
            raise InputError(f"in `{path}`: the severity of `{name}` cannot go below `{least}`")
    for waiver in policy.waivers:
        if rules[waiver.rule].fixed:
            raise InputError(f"in `{path}`: `{waiver.rule}` cannot be waived, so remove the waiver")
