"""How people ask about a table or a column."""

from typing import Any, Final

from agent_graph.jobs.wording.catalog import ABOUT_THE_CATALOG, topic
from agent_graph.planner.said import Said
from agent_graph.planner.spelling import platform_named
from agent_graph.planner.vocabulary import PLATFORMS

_ASKED_BY_A_JOB: Final = ("change", "incident", "fixtures")


def _anywhere(said: Said) -> dict[str, Any]:
    """With no table named, the question is about the whole catalog."""
    said.take("tables", "columns", "contain", "contains", "have", "stored", "anywhere")
    is_about_one = any(each.column or each.is_table for each in said.own)
    refers_back = said.refers_back() or "in there" in said.goal.lower()
    if is_about_one or (said.previous.get("datasets") and refers_back):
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


INTENTS: Final = (
    topic(
        "owner",
        "say who owns a table",
        "who owns X | owner of X | X owner | ownership of X | who is responsible for X"
        " | who is the contact for X | who is in charge of X | who maintains X | whose is X"
        " | who takes care of X | who looks after X | who do I ask about X"
        " | who should I talk to about X | who do I ask | point of contact for X"
        " | who does X belong to | which team owns X | who do I reach out to | who manages X"
        " | who is on the hook for X | who built X | who created X | who do I go to about X"
        " | which team looks after X | who is on point for X | who should I email about X"
        " | who runs X | who knows about X | which team is responsible for X"
        " | who is the go-to for X | go-to person for X | who is the right person"
        " | who is the best person for X | who is behind X | who can I speak to about X"
        " | contact for X | who is the expert on X | who is on call for X | who handles X"
        " | owning team of X | who answers for X | who keeps X running | who is looking after X"
        " | whose table is X | who supports X | which team is behind X | which team maintains X"
        " | who owns it | who should approve changes to X | does X have an owner"
        " | who do I escalate to",
        restates=("annotation",),
    ),
    topic(
        "upstream",
        "say what feeds a table or a column",
        "what feeds X | upstream of X | where does X come from | what does X depend on"
        " | what is X built from | X is derived from | where is X sourced from"
        " | where is X pulled from | what writes to X | what builds X | what loads X"
        " | which tables feed X | X is fed by | source of X | inputs of X | origin of X"
        " | provenance of X | where does X get its data | where does X originate"
        " | what goes into X | which tables go into X | trace X back | trace X to its source"
        " | parents of X | lineage of X | upstream lineage | what is behind X"
        " | which tables are behind X | what is X made of | what is X based on | how is X built"
        " | how is X populated | which tables does X use | what is upstream | which sources feed X"
        " | what does X read from | what is upstream of X | what produces X"
        " | where does X get its numbers | where is X loaded from | which tables end up in X"
        " | which job writes X | walk me back from X | how does X get loaded"
        " | how does X get populated | which tables make up X | what is under the hood of X"
        " | dependencies of X | X is built from what | what does X pull from"
        " | what sits upstream of X | what flows into X | where do the numbers in X come from"
        " | what data is behind X | what is underneath X | which tables does X come from"
        " | which tables does X depend on | what is X built on | what X is made from"
        " | what X reads from",
        has_column=True,
    ),
    topic(
        "downstream",
        "say what reads a table or a column",
        "what reads X | downstream of X | who uses X | is anyone using X | is X used | X usage"
        " | what depends on X | consumers of X | who queries X | what does X feed"
        " | where does X flow | where does X end up | X ends up | what is built on X"
        " | what is built from X | which tables are built from X | do we still need X"
        " | who looks at X | what is affected by X | who is affected by X"
        " | who is affected by a change to X | what breaks | what would break | blast radius"
        " | impact of X | which dashboards use X | dashboards that use X | dashboards built on X"
        " | dashboards on X | does anything depend on X | where does X go | children of X"
        " | who is pulling from X | downstream lineage | what is stale now"
        " | anything in X depends on X | what hangs off X | what sits on top of X"
        " | anything reading X | where is X used | is X in use | which tables use X"
        " | what is downstream | does anyone query X | where does X show up"
        " | which dashboards depend on X | who cares about X | what is built off X"
        " | what is downstream of X | anything sitting on X | who are the users of X"
        " | everything after X | what gets built out of X | does anyone look at X"
        " | where does X get copied to | what is fed by X | what is fed from X | who needs X"
        " | what comes after X | what consumes X | is X read by anything | what is derived from X"
        " | who would notice | everything that uses X | what else uses X"
        " | what would be affected if X | who is affected by it",
        has_column=True,
        values=_readers_on,
        restates=_ASKED_BY_A_JOB,
    ),
    topic(
        "pii",
        "find sensitive data",
        "where is PII | pii | pii in X | sensitive data | sensitive columns | is X sensitive"
        " | which columns are sensitive | which tables have pii | which tables contain pii"
        " | personal data | personal information | personally identifiable"
        " | which tables contain personal data | which columns contain personal data"
        " | columns in X are sensitive | personal info | which tables hold sensitive data"
        " | does X contain pii | does X have pii | classified as sensitive | X under gdpr"
        " | gdpr data | sensitive columns in X | personal stuff in X"
        " | does X hold anything sensitive | anything sensitive in X | does X hold personal data"
        " | personal details in X | privacy concerns | should we mask | anything personal in X"
        " | identify a person",
        has_column=True,
        values=_anywhere,
        restates=("change", "fixtures"),
    ),
    topic(
        "meaning",
        "say what a table or a column means",
        "what does X mean | meaning of X | describe X | explain X | tell me about X | what is X"
        " | what does X stand for | what does X represent | description of X | documentation for X"
        " | purpose of X | what is stored in X | summary of X | info on X | what is X for"
        " | what is X used for | what does X do | what values can X take | possible values of X"
        " | allowed values for X | what does X contain | what does X hold | grain of X"
        " | what type is X | what is the type of X | what is the data type of X"
        " | no idea what X is | eli5 X | what does X refer to | what does X capture"
        " | what is the point of X | what is X supposed to be | what is X about"
        " | what kind of data is in X | what does X tell us | what does X measure"
        " | what does X indicate | what does X track | what does X store"
        " | what is X supposed to mean | do not understand X | what is the X table for"
        " | what does the X show | what X holds | what X means",
        has_column=True,
        restates=_ASKED_BY_A_JOB,
    ),
    topic(
        "incidents",
        "list open incidents",
        "any open incidents | incidents on X | active incidents | ongoing issues | known issues"
        " | is there an incident | is anything on fire | what is on fire | what is on hold"
        " | what is held | what is quarantined | which tables are quarantined"
        " | which tables are on hold | is anything on hold | current holds | list holds"
        " | active holds | anything broken right now | any incidents | incidents"
        " | anything open against X | anything open on X | is there an incident on X"
        " | what is broken right now | any alerts on X | unresolved incidents | any fires"
        " | has anyone raised an incident | was an incident raised | has anyone reported a problem",
        values=_anywhere,
    ),
    topic(
        "trust",
        "say whether anything is recorded against a table today",
        "can I trust X | can I rely on X | can I use X for | is X fresh | how fresh is X"
        " | is X up to date | is X healthy | how healthy is X | is X safe to use"
        " | is X safe to query | is X ok to use | is X good to use | is X ok | is X on hold"
        " | is X held | is X quarantined | is X deprecated | data quality of X | health of X"
        " | quality issues | freshness of X | when was X last updated | when did X last load"
        " | did X load | did X refresh | are the tests passing | any failing tests"
        " | failed assertions on X | is anything wrong with X | any problems with X"
        " | any issues with X | are the tests green | any holds on X | is the X data good"
        " | how stale is X | is X fine | is X stale | is X late | is anything failing on X"
        " | ok to build on X | is X good to go | can I believe X | is X in good shape"
        " | any reason not to use X | can I count on X | is it safe to report from X | is X green"
        " | status of X | is X certified | everything ok with X | safe to use X | is X good"
        " | is X passing its tests | is X alright | ok to use X | can I use X today"
        " | can I quote X | confident in X | anything I should know",
        has_column=True,
        restates=("change",),
    ),
    topic(
        "columns",
        "list a table's columns",
        "what columns does X have | columns of X | what columns are in X | columns in X"
        " | list the columns | schema of X | schema for X | what is the schema of X"
        " | structure of X | X schema | does X have a X column | what does the X table look like"
        " | primary key of X | which columns are on X | list its columns"
        " | how many columns does X have | column list | what columns has X got"
        " | list columns for X | X columns | what are the columns on X | column names of X"
        " | ddl for X | which columns are available in X | what columns are there in X"
        " | what columns it has | what are its columns | show the columns"
        " | which columns does X contain | list columns in X",
        restates=_ASKED_BY_A_JOB,
    ),
    topic(
        "computed",
        "show how a column is computed",
        "how is X calculated | how is X derived | how do we calculate X | formula for X"
        " | logic behind X | what is the logic for X | calculation of X | how is X worked out"
        " | how do we get X | how is X made | how is X defined in X | sql behind X"
        " | what is the calculation behind X | what expression produces X"
        " | what transformation is applied to X | what is the logic behind X"
        " | how do you arrive at X | where is X calculated | where does X get calculated"
        " | what is the sql for X | how is X put together | how is X figured out"
        " | what goes into the X calculation | how do we come up with X | how is X determined"
        " | how does X work out X | what is the formula for X | how does X get its value"
        " | how X is calculated | how does X get calculated | what decides X | how do we decide X"
        " | how X is derived | what sql produces X",
        has_column=True,
    ),
    topic(
        "unused",
        "list the columns that nothing reads",
        "unused columns in X | which columns are unused | which columns are not used"
        " | columns that nobody uses | columns no one uses | which columns are never used"
        " | what is not used in X | what is unused in X | columns with no downstream"
        " | which columns can I drop | which columns are safe to drop"
        " | which columns can I clean up | which columns does nobody use"
        " | which columns can be dropped | what can I remove from X | columns have no consumers"
        " | what in X is never read | columns that nobody touches | which columns could go"
        " | find cruft in X | columns with zero readers | columns with no readers"
        " | which columns does nothing depend on | cleanup candidates | what is never queried in X"
        " | dead weight in X | columns that nothing reads | columns nobody looks at"
        " | columns nobody needs | columns that are not being used"
        " | columns in X that nobody reads | which X columns go unused",
    ),
    topic(
        "queries",
        "show the queries seen on a table",
        "what queries run against X | queries on X | queries against X | common queries"
        " | example queries | sample queries | recent queries | how do people query X"
        " | queries that use X | how is X queried | example sql for X | what sql do people run"
        " | query history | what are people running on X | sql people have written"
        " | how do people use X in sql | query examples | saved queries | typical queries"
        " | real queries | what queries do people run | sample sql for X | how people query X"
        " | which queries hit X | sample sql | example sql | sample query | sql snippets"
        " | what is being run against X",
    ),
    topic(
        "history",
        "say what is known of a table's changes",
        "did anything change on X | what changed in X | has X changed | history of X"
        " | recent changes to X | who changed X | when did X change"
        " | when did the schema of X change | changelog | what happened to X recently"
        " | has anything changed | has X been modified | was X changed | did somebody edit X"
        " | did anyone edit the X schema | has anyone altered X | what is new in X"
        " | any schema changes on X | audit trail for X | were any columns added to X"
        " | who last edited X | did anyone mess with X | change log for X | recent edits to X"
        " | any changes to X | what has changed | when was X last changed"
        " | has the schema of X changed | did the schema of X change | did someone change X"
        " | X changed recently | latest changes to X | who dropped X | who renamed X"
        " | what is different about X | recent schema changes | who modified X last"
        " | did the columns of X change | what happened to the schema of X",
        restates=("compare",),
    ),
    topic(
        "join",
        "say how two tables join",
        "how do I join X to X | join X | X join | join X with X | join key | which column joins X"
        " | X are related | X related to each other | how does X relate to X"
        " | relationship between X | key between X | foreign keys between X"
        " | what is the foreign key | how do I join | what key gets me from X to X"
        " | what key do I use to get from X to X | common key of X | how does X tie to X"
        " | tie X to X | match X up with X | match X to X | key from X to X | join condition"
        " | what do I join X on | which column links X | line X up with X | X fit together"
        " | how are X related | what is the join between X",
        values=_two,
    ),
    topic(
        "path",
        "show the path between two assets",
        "how does data get from X to X | path from X to X | path between X | lineage between X"
        " | lineage from X to X | how does X get to X | how does X reach X"
        " | how does data flow from X to X | how is X connected to X | trace from X to X"
        " | does X flow into X | is X downstream of X | is X upstream of X"
        " | how does X end up in X | how does X feed X | how does data move from X to X"
        " | what is between X | does X make it into X | how does X make it into X"
        " | steps between X | trace X through to X | how does data travel from X to X"
        " | how does X make its way to X | does X end up in X | how does X flow into X"
        " | does X feed X | how does X end up on X",
        values=_two,
    ),
    topic(
        "compare",
        "compare two tables",
        "compare X with X | compare X | X vs X | X versus X | difference between X"
        " | should I use X or X | how does X differ from X | is X the same as X | diff X"
        " | is X a copy of X | side by side | does X match X | which is better"
        " | how is X different from X | what is different between X | which should I use"
        " | which one should I use | X differ | X are the same | X are identical",
        values=_two,
    ),
    *ABOUT_THE_CATALOG,
)
