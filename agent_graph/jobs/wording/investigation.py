"""How people report a symptom whose cause they do not know."""

from typing import Any, Final

from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.vocabulary import ASSET_NOUNS, singular, word_set
from guards.core.names import leaf

_WORDING: Final = word_set("""
    number numbers figure figures total totals showing shows half double yesterday morning night
    last since dbt run build died database error sql compilation invalid identifier exist really
    weird strange totally monday tuesday wednesday thursday friday saturday sunday hours days
    """)


def _values(said: Said) -> dict[str, Any]:
    values: dict[str, Any] = {"description": said.goal}
    is_pasted = any(token.word == "error" for token in said.all_tokens)
    for token in said.all_tokens if is_pasted else ():
        # An engine quotes a column with its alias, and an error's code names nothing.
        alias, dot, name = token.text.rpartition(".")
        token.text = name if dot and len(alias) <= 2 else token.text
        token.is_used |= token.text.isdigit() or token.word in _WORDING
    said.take(*_WORDING)
    kinds = {kind for token in said.tokens for kind in ASSET_NOUNS.get(singular(token.word), ())}
    if "dashboard" in kinds or "chart" in kinds:
        return values | {"datasets": _shown(said, "dashboard" in kinds)}
    tables = said.copies()
    own = (m for m in said.mentions.all if m.column and tables[0] in m.tables)
    if mention := next(own, None):
        values["column"] = said.column_of(tables[0], mention)
        tables = [table for table in tables if table in mention.tables]
    return values | {"datasets": [table.urn for table in tables]}


def _shown(said: Said, is_dashboard: bool) -> list[str]:
    """People call a dashboard by what it shows, so a chart or a description may have the words."""
    named = [t for mention in said.own for t in mention.tables if t.members[0].kind != "dataset"]
    if named:
        return [table.urn for table in said.qualifiers.narrow(named) or named]
    words = [t.text for t in said.tokens if t.is_content and singular(t.word) not in ASSET_NOUNS]
    kind = "dashboard" if is_dashboard else "chart"
    found = said.names.showing(" ".join(words), kind)
    said.doubts += [f"I took that for `{t.members[0].name or leaf(t.urn)}`." for t in found]
    return [table.urn for table in found]


INTENTS: Final = (
    Intent(
        "investigate",
        "look upstream for the cause of a wrong dashboard, a late table or a failed job",
        "the X dashboard looks wrong | X looks wrong | X looks off | X is wrong | X is off"
        " | numbers are off | X does not look right | X is too low | X is too high | X looks low"
        " | X looks high | why is X so low | why is X so high | X shows the wrong"
        " | showing wrong numbers | something is wrong with X | something is up with X"
        " | something is off | what is wrong with X | what is going on with X | investigate X"
        " | root cause of X | debug X | troubleshoot X | X has not updated | X is not updating"
        " | X did not run | X did not load | X is late | X failed | X is failing"
        " | error in model X | X numbers do not match | X dashboard does not match"
        " | X does not add up | X dashboard is empty | X dashboard is wrong | X dashboard is off"
        " | X dashboard shows zero | X dropped to zero | X dropped by half | X spiked"
        " | X is missing data | X is missing rows | why did X fail | why is X wrong"
        " | why is X late | why is X empty | X is way down | X dashboard shows nothing"
        " | X looks late | complaining about X | can not be right | X job failed"
        " | X looks thinner than usual | X is lower than usual | X is higher than usual"
        " | fewer rows than usual | X is showing nonsense | X tanked | X has not landed"
        " | X is a day behind | X blew up | X numbers doubled | no new rows in X | X did not build"
        " | X is still showing old data | X is still showing yesterday | X is acting up"
        " | totals do not tie out | what happened to X | fell over on X | numbers make no sense"
        " | X is behind schedule | fell off a cliff | X is not right | figure out why X"
        " | X has not refreshed | X seems stale | X looks empty | X is flat | X went down"
        " | any idea what is up | dig into X | look into X | X timed out | X never finished"
        " | X has no data | X stopped updating | numbers look wrong on X | something broke X",
        {"job": "investigation"},
        has_column=True,
        values=_values,
        only_reads=True,
        as_question="trust",
        restates=("incident", "change", "fixtures", "runbook"),
    ),
)
