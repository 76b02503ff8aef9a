"""How people ask about the catalog."""

from itertools import dropwhile
from typing import Any, Final

from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.spelling import platform_named
from agent_graph.planner.vocabulary import PLATFORMS

_ASKED_BY_A_JOB: Final = ("change", "incident", "fixtures")
_ASKING: Final = (
    "related", "about", "owned", "own", "owns", "owner", "owners", "tagged", "tag", "domain",
    "store", "stored", "keep", "contains", "contain", "holds", "hold", "assets", "info", "per",
    "information", "belong", "belongs", "marked", "live", "lives", "term", "metric", "anywhere",
)  # fmt: skip


def _anywhere(said: Said) -> dict[str, Any]:
    """With no table named, the question is about the whole catalog."""
    said.take("tables", "columns", "contain", "contains", "have", "stored", "anywhere")
    is_about_one = any(each.column or each.is_table for each in said.own)
    if is_about_one or (said.previous.get("datasets") and said.refers_back()):
        return {}
    return {"datasets": [table.urn for table in said.tables(required=False)]}


def _platform_after(links: tuple[str, ...], said: Said, before: int) -> dict[str, Any]:
    """A platform that narrows the answer, and is not where the table stands."""
    for place in range(said.clause.start + 1, before):
        token, platform = said.all_tokens[place], platform_named(said.all_tokens[place].word)
        is_last = not any(each.is_content for each in said.all_tokens[place + 1 : place + 2])
        if platform in PLATFORMS and said.all_tokens[place - 1].word in links and is_last:
            token.is_used = True
            return {"platform": platform}
    return {}


def _readers_on(said: Said) -> dict[str, Any]:
    wording = said.clause.near.places if said.clause.near else ()
    return _platform_after(("in", "on"), said, max(wording, default=0))


def _two(said: Said) -> dict[str, Any]:
    values = (
        _platform_after(("to", "into", "in"), said, said.clause.end) if said.has("from") else {}
    )
    tables = said.each_with_copies()
    if len(tables) < 2 - len(values):
        tables.append(said.names.which("Which is the other table?"))
    return values | {"datasets": [table.urn for table in tables]}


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
    return _topic(name, description, examples, tables="none", values=values, model_fields=("text",))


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
        " | where does X originate | what goes into X | trace X back | parents of X | lineage of X"
        " | upstream lineage",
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
        " | does anything depend on X | where does X go | children of X | who is pulling from X"
        " | downstream lineage | what is stale now | anything in X depends on X",
        has_column=True,
        values=_readers_on,
        restates=_ASKED_BY_A_JOB,
    ),
    _topic(
        "pii",
        "find sensitive data",
        "where is PII | pii | pii in X | phi | sensitive data | sensitive columns | is X sensitive"
        " | confidential | personal data | personal information | personally identifiable"
        " | which tables contain personal data",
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
        " | is there an incident | is anything on fire | what is on hold | what is held"
        " | what is quarantined | is anything on hold | current holds",
        values=_anywhere,
    ),
    _topic(
        "trust",
        "say whether anything is recorded against a table today",
        "can I trust X | can I rely on X | is X fresh | is X up to date | is X healthy"
        " | is X reliable | is X trustworthy | is X safe to use | is X ok to use | is X on hold"
        " | is X held | is X quarantined | is X deprecated | data quality of X | health of X"
        " | quality issues | freshness of X | when was X last updated | are the tests passing"
        " | any failing tests | failed assertions on X | is anything wrong with X"
        " | any problems with X",
        has_column=True,
    ),
    _topic(
        "columns",
        "list a table's columns",
        "what columns does X have | columns of X | what columns are in X | list the columns"
        " | what fields does X have | fields of X | what fields are in X | schema of X"
        " | show the columns | structure of X | X schema",
        restates=_ASKED_BY_A_JOB,
    ),
    _topic(
        "computed",
        "show how a column is computed",
        "how is X calculated | how is X computed | how is X derived | how do we calculate X"
        " | how do we compute X | formula for X | logic behind X | calculation of X | X logic",
        has_column=True,
    ),
    _topic(
        "unused",
        "list the columns that nothing reads",
        "unused columns in X | which columns are unused | which columns are not used"
        " | columns that nobody uses | columns nobody reads | dead columns | unused fields"
        " | which columns are never used",
    ),
    _topic(
        "queries",
        "show the queries seen on a table",
        "what queries run against X | queries on X | common queries | example queries"
        " | sample queries | how do people query X | queries that use X",
    ),
    _topic(
        "history",
        "say what is known of a table's changes",
        "did anything change on X | what changed in X | has X changed | history of X"
        " | recent changes to X",
    ),
    _topic(
        "join",
        "say how two tables join",
        "how do I join X to X | join X | X join | join X with X | join key"
        " | X are related | X related to each other | how does X relate to X"
        " | relationship between X",
        values=_two,
    ),
    _topic(
        "path",
        "show the path between two assets",
        "how does data get from X to X | path from X to X | path between X"
        " | lineage between X | lineage from X to X | how does X get to X"
        " | how does X reach X | how does data flow from X to X | how is X connected to X",
        values=_two,
    ),
    _topic(
        "compare",
        "compare two tables",
        "compare X with X | compare X | X vs X | X versus X | difference between X"
        " | should I use X or X",
        values=_two,
    ),
    _by_words(
        "find",
        "find tables and columns by what they hold",
        "where do we store X | which table has X | which table contains X | which table holds X"
        " | which column has X | where can I find X | where do I find X | where do we keep X"
        " | where is X stored | what do we have on X | what do we have about X | search for X"
        " | do we have data on X | do we have a table for X | is there a table for X | find X"
        " | looking for X | tables about X | do we track X | which table should I use for X"
        " | where does X live",
    ),
    _by_words(
        "list",
        "list assets by owner, domain, tag or platform",
        "what does X own | tables owned by X | datasets owned by X | what is owned by X"
        " | are owned by X | what 's in the X domain | tables in the X domain | X domain"
        " | tables tagged X | datasets tagged X | everything tagged X | what is tagged X"
        " | list the tables | list the datasets | what tables are in X | what tables do we have",
    ),
    _by_words(
        "unowned",
        "list the tables that have no owner",
        "which tables have no owner | no owner | without an owner | unowned | ownerless"
        " | missing an owner | do not have an owner | nobody owns | lack an owner",
    ),
    _by_words(
        "popular",
        "rank tables by the queries recorded on them",
        "most queried tables | most used tables | most popular tables | top tables by usage"
        " | tables are queried the most | tables are used the most",
    ),
    _by_words(
        "term",
        "quote what the glossary and the documents say of a term",
        "how do we define X | definition of X | define X | how is X defined | glossary"
        " | what do we mean by X | what counts as X",
    ),
    _by_words(
        "runbook",
        "quote the runbook for a symptom",
        "is there a runbook for X | runbook | playbook | what does the runbook say",
        _symptom,
    ),
    _by_words(
        "validity",
        "check a pasted query's names against the catalog",
        "check SQL | is this query ok | is this query valid | will this query work"
        " | is this sql valid | is this sql ok | validate this query | will this run | SQL",
        _query,
    ),
)
