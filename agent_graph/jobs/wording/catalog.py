"""How people ask about the whole catalog, in words of their own."""

from itertools import dropwhile
from typing import Any, Final

from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.spelling import platform_named
from agent_graph.planner.vocabulary import PLATFORMS

_ASKING: Final = (
    "related", "about", "owned", "own", "owns", "owner", "owners", "tagged", "tag", "domain",
    "store", "stored", "keep", "contains", "contain", "holds", "hold", "assets", "info", "per",
    "information", "belong", "belongs", "marked", "live", "lives", "term", "metric", "anywhere",
)  # fmt: skip


def _words(said: Said) -> dict[str, Any]:
    """The question is about words of the user's own, so none of them is taken for a name."""
    said.take(*_ASKING)
    platforms = [t for t in said.tokens if platform_named(t.word) in PLATFORMS]
    words = [t.text for t in said.tokens if t.is_content and t not in platforms]
    # A team may be named with the most ordinary words.
    after_by = dropwhile(lambda token: token.word != "by", said.tokens)
    words += (t.text for t in after_by if not (t.is_grammar or t.is_used or t.is_content))
    values = {"platform": platform_named(platforms[0].word)} if platforms else {}
    return values | {"text": " ".join(words), "datasets": []}


def _symptom(said: Said) -> dict[str, Any]:
    return {"text": " ".join(token.text for token in said.all_tokens if token.is_content)}


def _query(said: Said) -> dict[str, Any]:
    return {"text": next((t.text for t in said.all_tokens if t.kind == "sql"), said.goal)}


def _by_words(name: str, description: str, examples: str, values: Any = _words) -> Intent:
    return topic(name, description, examples, tables="none", values=values, model_fields=("text",))


def topic(name: str, description: str, examples: str, **more: Any) -> Intent:
    step = {"job": "question", "topic": name}
    return Intent(name, description, examples, step, only_reads=True, **more)


ABOUT_THE_CATALOG: Final = (
    _by_words(
        "find",
        "find tables and columns by what they hold",
        "where do we store X | which table has X | which table contains X | which table holds X"
        " | which column has X | where can I find X | where do I find X | where do we keep X"
        " | where is X stored | what do we have on X | what do we have about X | search for X"
        " | do we have data on X | do we have a table for X | is there a table for X | find X"
        " | looking for X | tables about X | do we track X | which table should I use for X"
        " | where does X live | where is X | where is X kept | do we have anything on X"
        " | is there a column for X | do we have a column for X | which table tracks X"
        " | which table stores X | any tables with X | where would I find X"
        " | is there any data on X | search X | tables related to X | is there a table with X"
        " | any table for X | which tables mention X | anything on X | which column tells me X"
        " | which column says X | what data do we have on X | do we store X | where can I get X"
        " | is there somewhere we log X | point me to X | do we capture X | I need a table with X"
        " | anything about X | where does X get recorded | where is X recorded"
        " | where do we record X | which table covers X | which table would have X"
        " | where do we track X | got anything on X | any table that has X | where would X be"
        " | do we have X anywhere | trying to find X | where can I see X | is there data about X",
    ),
    _by_words(
        "list",
        "list assets by owner, domain, tag or platform",
        "what does X own | tables owned by X | what is owned by X | everything owned by X"
        " | are owned by X | which tables belong to X | what is in the X domain"
        " | tables in the X domain | X domain | tables tagged X | tables are tagged X"
        " | everything tagged X | what is tagged X | tables with the X tag | list the tables"
        " | list all X tables | list the tables in X | what tables are in X"
        " | what tables do we have | what X models do we have | list X models"
        " | list all dashboards | list X dashboards | what dashboards do we have"
        " | which tables does X own | all tables on X | all tables in X | what dashboards exist"
        " | what tables exist | tables related to X are owned by X | show me X's tables"
        " | what do we have in X | what is X responsible for | everything X owns"
        " | which tables carry the X tag | which tables have the X tag"
        " | what is under the X domain | show all X tables | list everything in X"
        " | list everything on X | what does X look after | which dashboards does X own"
        " | the stuff tagged X | anything tagged X | assets tagged X | what is X the owner of",
    ),
    _by_words(
        "unowned",
        "list the tables that have no owner",
        "which tables have no owner | no owner | without an owner | unowned | missing an owner"
        " | do not have an owner | nobody owns | which tables does nobody own | lack an owner"
        " | no one owns | what is missing an owner | nobody is responsible for | missing ownership"
        " | which tables have nobody looking after them | nobody has claimed | owners missing"
        " | which tables lack ownership | ownership gaps | no one assigned"
        " | what still needs an owner | without owners | which tables are missing an owner"
        " | which tables have no one responsible | no ownership | not owned by anyone"
        " | belong to nobody | which tables have no owner assigned | unowned tables"
        " | list of unowned | nobody on the hook",
    ),
    _by_words(
        "popular",
        "rank tables by the queries recorded on them",
        "most queried tables | most used tables | most popular tables | top tables by usage"
        " | tables are queried the most | tables are used the most | tables get the most queries"
        " | busiest tables | what is the most used table | what gets queried most"
        " | what gets used most | hottest tables | which tables do people use the most"
        " | which tables do people query the most | most traffic | what is popular"
        " | heaviest usage | top N tables | most popular",
    ),
    _by_words(
        "term",
        "quote what the glossary and the documents say of a term",
        "how do we define X | definition of X | define X | how is X defined | glossary"
        " | what do we mean by X | what counts as X | what is meant by X"
        " | what is the definition of X | the term X | business definition"
        " | what does the term X mean | glossary entry for X | what is X in the glossary"
        " | what does the glossary say | look up X in the glossary | official definition"
        " | what does the glossary term X mean",
    ),
    _by_words(
        "runbook",
        "quote the runbook for a symptom",
        "is there a runbook for X | runbook | what does the runbook say"
        " | runbook for when X is late | docs on what to do | is there a guide for X"
        " | troubleshooting guide | on-call docs | what is the process if X"
        " | what is the process for X | what is the procedure when X | documented steps for X"
        " | written process | any docs on how to handle X | is there a doc on what to do"
        " | documented procedure | link me the runbook | link to the runbook",
        _symptom,
    ),
    _by_words(
        "validity",
        "check a pasted query's names against the catalog",
        "check SQL | is this query ok | is this query valid | will this query work"
        " | is this sql valid | is this sql ok | validate this query | will this run | SQL"
        " | does this sql look right | does this query look right",
        _query,
    ),
)
