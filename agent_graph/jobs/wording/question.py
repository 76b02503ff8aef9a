"""The questions that can be asked about a table, a column or the whole catalog."""

from collections.abc import Iterable
from functools import partial
from itertools import takewhile
from typing import Any, Final

from agent_graph.planner.draft import Json
from agent_graph.planner.intents import Intent
from agent_graph.planner.places import PLATFORMS
from agent_graph.planner.said import Said
from agent_graph.planner.subjects import tables_of
from agent_graph.planner.tables import urns
from agent_graph.planner.tokens import Token


def _anywhere(said: Said) -> Json:
    """With no table named, the question is about the whole catalog."""
    refers_back = said.refers_back or (said.has("there") and said.has("in"))
    is_named = any(token.tables for token in said.slots("table", "column"))
    is_about_one = is_named or (said.names.last_datasets and refers_back)
    return {} if is_about_one else {"datasets": urns(tables_of(said, required=False))}


def _platform(said: Said, tokens: Iterable[Token]) -> Json:
    """A platform that narrows the answer, and is not where a table stands."""
    named = [token for token in tokens if token.shape == "place" and token.places[0] in PLATFORMS]
    return {"platform": named[0].places[0]} if said.take(named[:1]) else {}


def _readers(said: Said) -> Json:
    before = takewhile(lambda token: not token.tables, said.tokens)
    return _platform(said, (t for t in before if t.link in ("in", "on") and not t.after.tables))


def _two(said: Said) -> Json:
    ends = (t for t in said.tokens if t.link in ("to", "into") and not t.after.tables)
    values = _platform(said, ends) if said.intent.name == "path" else {}
    named = said.tables_in(said.tokens)
    named = named if len(named) > 1 else said.tables_in(said.all_tokens)
    tables = [table for token in named for table in said.narrowed(token)]
    if len(named) < 2 and said.refers_back and said.names.earlier:
        tables = [*said.names.earlier, *tables]
    elif len(tables if said.intent.name == "compare" else named) + len(values) < 2:
        tables.append(said.names.which("Which is the other table?", []))
    return values | {"datasets": urns(tables)}


def _listed(said: Said) -> Json:
    slots = [token for token in said.tokens if token.role != "wording"] or said.slots("value")
    return _platform(said, said.tokens) | {"text": said.take(slots)}


def _sought(said: Said) -> Json:
    values = _listed(said)
    text = values["text"] or said.take(said.own_words(said.all_tokens))
    return values | {"text": text or said.asked("text", "Which words should I look for?")}


def _symptom(said: Said) -> Json:
    return {"text": " ".join(token.text for token in said.all_tokens if not token.is_grammar)}


def _query(said: Said) -> Json:
    return {"text": next((t.text for t in said.all_tokens if t.shape == "sql"), said.goal)}


def _topic(name: str, description: str, values: Any = None, **more: Any) -> Intent:
    step = {"job": "question", "topic": name}
    return Intent(name, description, step, values=values, only_reads=True, **more)


_of_a_column = partial(_topic, has_column=True)
_by_words = partial(_topic, tables="none", model_field="text")
_WALKS: Final = ("change", "incident", "fixtures")
INTENTS: Final = (
    _topic("owner", "say who owns a table", restates=("annotation",)),
    _of_a_column("upstream", "say what feeds a table or a column", restates=("fixtures",)),
    _of_a_column("downstream", "say what reads a table or a column", _readers, restates=_WALKS),
    _of_a_column("pii", "find sensitive data", _anywhere),
    _of_a_column("meaning", "say what a table or a column means", restates=("term",)),
    _topic("incidents", "list open incidents", _anywhere),
    _of_a_column("trust", "say whether anything is recorded against a table today"),
    _topic("columns", "list a table's columns"),
    _of_a_column("computed", "show how a column is computed"),
    _topic("unused", "list the columns that nothing reads"),
    _topic("queries", "show the queries seen on a table"),
    _topic("history", "say what is known of a table's changes", restates=("compare",)),
    _topic("join", "say how two tables join", _two),
    _topic("path", "show the path between two assets", _two),
    _topic("compare", "compare two tables", _two),
    _by_words("find", "find tables and columns by what they hold", _sought),
    _by_words("list", "list assets by owner, domain, tag or platform", _listed),
    _by_words("unowned", "list the tables that have no owner", _listed),
    _by_words("popular", "rank tables by the queries recorded on them", _listed),
    _by_words("term", "quote what the glossary and the documents say of a term", _sought),
    _by_words("runbook", "quote the runbook for a symptom", _symptom),
    _by_words("validity", "check a pasted query's names against the catalog", _query),
)
