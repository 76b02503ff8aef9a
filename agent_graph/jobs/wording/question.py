"""How people ask about the catalog."""

from typing import Any, Final

from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said

_ASKED_BY_A_JOB: Final = ("change", "incident", "fixtures")


def _anywhere(said: Said) -> dict[str, Any]:
    """With no table named, the question is about the whole catalog."""
    said.take("tables", "columns", "contain", "contains", "have", "stored", "anywhere")
    is_about_one = any(each.column or each.is_table for each in said.own)
    if is_about_one or (said.previous.get("datasets") and said.refers_back()):
        return {}
    return {"datasets": [table.urn for table in said.tables(required=False)]}


def _topic(name: str, description: str, examples: str, **more: Any) -> Intent:
    step = {"job": "question", "topic": name}
    return Intent(name, description, examples, step, only_reads=True, **more)


INTENTS: Final = (
    _topic(
        "owner",
        "say who owns a table",
        "who owns X | owner of X | X owner | ownership of X | who is responsible for X"
        " | who is in charge of X | who maintains X | maintainer of X | steward of X | whose is X"
        " | who takes care of X | who looks after X | who do I ask about X"
        " | who should I talk to about X | who do I ping | who should I contact"
        " | point of contact for X | who does X belong to | which team owns X"
        " | who do I reach out to | who do I bug about X | who manages X"
        " | who is on the hook for X",
    ),
    _topic(
        "upstream",
        "say what feeds a table or a column",
        "what feeds X | upstream of X | where does X come from | what does X depend on"
        " | what does X rely on | what does X read | what is X built from | X is derived from"
        " | where is X sourced from | what populates X | what produces X | what writes to X"
        " | what builds X | what loads X | which tables feed X | X is fed by | source of X"
        " | inputs of X | origin of X | provenance of X | where does X get its data"
        " | where does X originate | what goes into X | trace X back | parents of X | lineage of X",
        has_column=True,
    ),
    _topic(
        "downstream",
        "say what reads a table or a column",
        "what reads X | downstream of X | who uses X | is anyone using X | is X used | X usage"
        " | what depends on X | what relies on X | consumers of X | who consumes X"
        " | dependents of X | readers of X | who queries X | what does X feed | where does X flow"
        " | where does X end up | X ends up | what is built on X | what references X"
        " | do we still need X | who looks at X | what is affected by X | who is impacted"
        " | what breaks | what would break | blast radius | impact of X | which dashboards use X"
        " | does anything depend on X | where does X go | children of X | who is pulling from X",
        has_column=True,
        restates=_ASKED_BY_A_JOB,
    ),
    _topic(
        "pii",
        "find sensitive data",
        "where is PII | pii in X | phi | sensitive data | sensitive columns | is X sensitive"
        " | confidential | personal data | personal information | personally identifiable",
        has_column=True,
        values=_anywhere,
        restates=("change", "fixtures"),
    ),
    _topic(
        "meaning",
        "say what a table or a column means",
        "what does X mean | meaning of X | describe X | explain X | tell me about X | what is X"
        " | what 's X | what does X stand for | what does X represent | description of X"
        " | documentation for X | purpose of X | what is stored in X | overview of X"
        " | what is X for",
        has_column=True,
        restates=_ASKED_BY_A_JOB,
    ),
    _topic(
        "incidents",
        "list open incidents",
        "any open incidents | incidents on X | active incidents | ongoing issues | known issues"
        " | is there an incident | is anything on fire",
        values=_anywhere,
    ),
)
