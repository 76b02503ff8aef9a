"""The questions that can be asked about a table, a column or the whole catalog."""

from typing import Any, Final

from agent_graph.planner.draft import Json
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.subjects import tables_of
from agent_graph.planner.tokens import Token


def _anywhere(said: Said) -> Json:
    """With no table named, the question is about the whole catalog."""
    refers_back = said.refers_back or (said.has("there") and said.has("in"))
    named = [t for t in said.all_tokens if t.tables and t.role in ("table", "column")]
    if named or (said.previous.get("datasets") and refers_back):
        return {}
    return {"datasets": [table.urn for table in tables_of(said, required=False)]}


def _platform(said: Said, tokens: list[Token], *links: str) -> Json:
    """A platform that narrows the answer, and is not where a table stands."""
    for token in (each for each in tokens if each.shape == "place" and each.qualifiers.platforms):
        if not links or (said.beside(token, -1).word in links and not said.beside(token, 1).tables):
            said.take([token])
            return {"platform": token.qualifiers.platforms[0]}
    return {}


def _readers_on(said: Said) -> Json:
    named = min((each.start for each in said.tokens if each.tables), default=0)
    return _platform(said, [each for each in said.tokens if each.start < named], "in", "on")


def _two(said: Said) -> Json:
    values = _platform(said, said.tokens, "to", "into") if said.intent.name == "path" else {}
    named = said.tables_in(said.tokens)
    named = named if len(named) > 1 else said.tables_in(said.all_tokens)
    tables = [table for token in named for table in said.narrowed(token)]
    if len(named) == 1 and len(said.qualifiers.platforms) > 1:  # Its copies on two platforms.
        tables = said.qualifiers.narrow(named[0].tables)
    elif len(named) < 2 and said.refers_back and said.names.earlier:
        tables = [*said.names.earlier, *tables]
    elif len(tables if said.intent.name == "compare" else named) + len(values) < 2:
        tables.append(said.names.which("Which is the other table?"))
    return values | {"datasets": [table.urn for table in tables]}


def _words(said: Said) -> Json:
    """The question is about words of the user's own, so none of them is taken for a name."""
    values, name = _platform(said, said.tokens), said.intent.name
    phrases = said.phrases(said.tokens, is_free=name == "find")
    if name in ("unowned", "popular"):  # They need no words, so only "in X" narrows them.
        phrases = [p for p in phrases if said.is_placed(p[0]) and p[0].role != "wording"]
    elif not (phrases or values):
        others = [token for token in said.all_tokens if token not in said.tokens]
        phrases = said.phrases(others, is_free=name == "find")
    text = " ".join(map(said.take, phrases))
    if name in ("find", "term") and not text:
        text = said.asked("text", "Which words should I look for?")
    return values | {"text": text, "datasets": []}


def _symptom(said: Said) -> Json:
    return {"text": " ".join(token.text for token in said.all_tokens if not token.is_grammar)}


def _query(said: Said) -> Json:
    return {"text": next((t.text for t in said.all_tokens if t.shape == "sql"), said.goal)}


def _topic(name: str, description: str, **more: Any) -> Intent:
    return Intent(name, description, {"job": "question", "topic": name}, only_reads=True, **more)


def _of_a_column(name: str, description: str, **more: Any) -> Intent:
    return _topic(name, description, has_column=True, **more)


def _by_words(name: str, description: str, values: Any = _words) -> Intent:
    return _topic(name, description, tables="none", values=values, model_fields=("text",))


INTENTS: Final = (
    _topic("owner", "say who owns a table", restates=("annotation",)),
    _of_a_column("upstream", "say what feeds a table or a column", restates=("fixtures",)),
    _of_a_column(
        "downstream",
        "say what reads a table or a column",
        values=_readers_on,
        restates=("change", "incident", "fixtures"),
    ),
    _of_a_column("pii", "find sensitive data", values=_anywhere),
    _of_a_column("meaning", "say what a table or a column means", restates=("term",)),
    _topic("incidents", "list open incidents", values=_anywhere),
    _of_a_column("trust", "say whether anything is recorded against a table today"),
    _topic("columns", "list a table's columns"),
    _of_a_column("computed", "show how a column is computed"),
    _topic("unused", "list the columns that nothing reads"),
    _topic("queries", "show the queries seen on a table"),
    _topic("history", "say what is known of a table's changes", restates=("compare",)),
    _topic("join", "say how two tables join", values=_two),
    _topic("path", "show the path between two assets", values=_two),
    _topic("compare", "compare two tables", values=_two),
    _by_words("find", "find tables and columns by what they hold"),
    _by_words("list", "list assets by owner, domain, tag or platform"),
    _by_words("unowned", "list the tables that have no owner"),
    _by_words("popular", "rank tables by the queries recorded on them"),
    _by_words("term", "quote what the glossary and the documents say of a term"),
    _by_words("runbook", "quote the runbook for a symptom", _symptom),
    _by_words("validity", "check a pasted query's names against the catalog", _query),
)
