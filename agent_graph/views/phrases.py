"""Short names for plans and URNs, shared by every way of showing a report."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Final

from agent_graph.views.report import ReportedHold
from guards.core.changes import Change
from guards.core.urns import entity_type, name_of, platform_of
from guards.core.words import listed

Namer = Callable[[str], str]

ACTIONS: Final = {
    "quarantine": "Stop: quarantine",
    "require_review": "Hold until reviewed",
    "monitor": "May run, but monitor",
    "continue": "May continue",
}
PLANNERS: Final = {"ollama": "planned by Ollama", "rules": "planned by rules", "none": ""}
_OF_A_TABLE: Final = {
    "drop": "drop the table {table}",
    "rename": "rename the table {table} to {to}",
    "recompute": "change the rows of {table}",
}
_ANNOTATIONS: Final = {
    "tag": "tag {0} as {1}",
    "describe": "describe {0}",
    "set_owner": "make {1} an owner of {0}",
    "deprecate": "deprecate {0}",
}
_TOPICS: Final = {
    "owner": ("owners", "of"),
    "upstream": ("upstream", "of"),
    "downstream": ("downstream", "of"),
    "meaning": ("meaning", "of"),
    "pii": ("sensitive data", "in"),
    "incidents": ("open incidents", "on"),
    "columns": ("columns", "of"),
    "computed": ("the formula", "of"),
    "unused": ("unused columns", "of"),
    "join": ("the join", "of"),
    "path": ("the path", "between"),
    "compare": ("a comparison", "of"),
    "queries": ("observed queries", "on"),
    "popular": ("the most queried tables", "of"),
    "validity": ("a query", "on"),
    "find": ("a search", "in"),
    "list": ("a list of assets", "in"),
    "unowned": ("assets with no owner", "in"),
    "term": ("a definition", "in"),
    "runbook": ("a runbook", "for"),
    "trust": ("warning signs", "for"),
    "history": ("changes", "to"),
}


def describe_urn(urn: str) -> str:
    if not entity_type(urn):
        return urn
    return ":".join(filter(None, (platform_of(urn), name_of(urn))))


def short_names(urns: Iterable[str]) -> Namer:
    """Name a table by its platform, schema and name, unless another of these has the same."""

    def short(urn: str) -> str:
        name = name_of(urn)
        is_dotted = entity_type(urn) == "dataset" and "/" not in name
        ending = ".".join(name.split(".")[-2:])
        return f"{platform_of(urn)}:{ending}" if is_dotted else describe_urn(urn)

    holders = Counter(map(short, set(urns)))
    return lambda urn: short(urn) if holders[short(urn)] < 2 else describe_urn(urn)


def describe_plan(plan: Mapping[str, Any] | None, name: Namer = describe_urn) -> str:
    if not plan:
        return ""
    if steps := plan.get("steps"):
        return "; ".join(describe_plan(step, name) for step in steps)
    if "script" in plan:
        return f"the changes in {plan.get('path') or 'a script'}"
    if plan.get("about"):
        return ""
    if changes := plan.get("changes"):
        return _describe_changes([Change.model_validate(each) for each in changes], name)
    datasets = listed([name(urn) for urn in plan.get("datasets", ())])
    if plan.get("topic") in _TOPICS:
        alone, link = _TOPICS[plan["topic"]]
        subject = " in ".join(filter(None, (plan.get("column"), datasets)))
        return f"{alone} {link} {subject}" if subject else alone
    if plan.get("action") in _ANNOTATIONS:
        subject = " in ".join(filter(None, (plan.get("column"), datasets)))
        return _ANNOTATIONS[plan["action"]].format(subject, describe_urn(plan.get("to", "")))
    action = plan.get("operation") or " ".join(filter(None, (plan["job"], plan.get("topic"))))
    words = [action, plan.get("column"), plan.get("to") and f"to {plan['to']}"]
    words.append(datasets and f"{'in' if plan.get('column') else 'for'} {datasets}")
    words.append(plan.get("rule") and f"where good rows satisfy {plan['rule']}")
    return " ".join(filter(None, words))


def _describe_changes(changes: Sequence[Change], name: Namer) -> str:
    first = changes[0]
    tables = listed(list(dict.fromkeys(name(each.dataset) for each in changes)))
    if len(changes) == 1 and first.column is None:
        return _OF_A_TABLE[first.operation].format(table=tables, to=first.to)
    kinds = {(each.dataset, each.operation, each.to, bool(each.column)) for each in changes}
    if len(kinds) > 1 or first.column is None:
        return f"{len(changes):,} changes to {tables}"
    columns = listed([each.column or "" for each in changes])
    action = first.model_copy(update={"column": columns}).action
    return f"{action} {'of' if first.operation == 'recompute' else 'in'} {tables}"


MOVES: Final = {
    "propose": "Proposed",
    "reject": "Rejected",
    "hold": "Held",
    "verify": "Repair verified",
    "release": "Released",
    "undo": "Undone",
}


def describe_hold(hold: ReportedHold) -> str:
    if hold.run is None:
        return "Nothing is held for this failure."
    when = f"{(hold.at or '')[:16].replace('T', ' ')} UTC"
    if hold.has_ended:
        return f"The hold was {hold.state} by {hold.by} at {when}, in run {hold.run}."
    repair = " A repair has been verified." if hold.state == "repair_verified" else ""
    return f"Held by {hold.by} since {when}, in run {hold.run}.{repair}"


def approve_command(run: str | None, digest: str | None) -> str:
    return f"warrant approve {run} --digest {(digest or '')[:12]}"
