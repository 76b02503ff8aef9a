"""Short names for plans and URNs, shared by every way of showing a report."""

from collections.abc import Mapping
from typing import Any, Final

from guards.core.urns import entity_type, name_of, platform_of
from guards.core.words import listed

ACTIONS: Final = {
    "quarantine": "Stop: quarantine",
    "require_review": "Hold until reviewed",
    "monitor": "May run, but monitor",
    "continue": "May continue",
}
PLANNERS: Final = {"ollama": "planned by Ollama", "rules": "planned by rules", "none": ""}
_TOPICS: Final = {
    "owner": ("owners", "of"),
    "upstream": ("upstream", "of"),
    "downstream": ("downstream", "of"),
    "meaning": ("meaning", "of"),
    "pii": ("sensitive data", "in"),
    "incidents": ("open incidents", "on"),
}


def describe_urn(urn: str) -> str:
    if not entity_type(urn):
        return urn
    return ":".join(filter(None, (platform_of(urn), name_of(urn))))


def describe_plan(plan: Mapping[str, Any] | None) -> str:
    if not plan:
        return ""
    datasets = listed([describe_urn(urn) for urn in plan.get("datasets", ())])
    if plan.get("topic") in _TOPICS:
        alone, link = _TOPICS[plan["topic"]]
        subject = " in ".join(filter(None, (plan.get("column"), datasets)))
        return f"{alone} {link} {subject}" if subject else alone
    action = plan.get("operation") or " ".join(filter(None, (plan["job"], plan.get("topic"))))
    words = [action, plan.get("column"), plan.get("to") and f"to {plan['to']}"]
    words.append(datasets and f"{'in' if plan.get('column') else 'for'} {datasets}")
    words.append(plan.get("rule") and f"where good rows satisfy {plan['rule']}")
    return " ".join(filter(None, words))


def approve_command(run: str | None, digest: str | None) -> str:
    return f"warrant approve {run} --digest {(digest or '')[:12]}"
