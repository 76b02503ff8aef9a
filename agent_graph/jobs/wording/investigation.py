"""The report of a symptom whose cause is not known."""

from typing import Final

from agent_graph.planner.draft import Json
from agent_graph.planner.intents import Intent
from agent_graph.planner.said import Said
from agent_graph.planner.vocabulary import ASSET_NOUNS, singular
from guards.core.names import leaf
from guards.core.words import listed


def _values(said: Said) -> Json:
    values: Json = {"description": said.goal}
    kinds = {kind for token in said.tokens for kind in ASSET_NOUNS.get(singular(token.word), ())}
    if "dashboard" in kinds or "chart" in kinds:
        return values | {"datasets": _shown(said, "dashboard" if "dashboard" in kinds else "chart")}
    return values


def _shown(said: Said, kind: str) -> list[str]:
    """People call a dashboard by what it shows, so a chart or a description may have the words."""
    named = [table for token in said.all_tokens if token.shape == "asset" for table in token.tables]
    if named:
        said.take([token for token in said.all_tokens if token.tables])
        return [table.urn for table in said.qualifiers.narrow(named) or named]
    words = [token for phrase in said.phrases(said.tokens, is_free=True) for token in phrase]
    found = said.names.showing(
        said.take([t for t in words if singular(t.word) not in ASSET_NOUNS]), kind
    )
    titles = dict.fromkeys(f"`{table.members[0].name or leaf(table.urn)}`" for table in found)
    said.doubts.append(f"I took that for {listed(list(titles))}.")
    return [table.urn for table in found]


INTENTS: Final = (
    Intent(
        "investigate",
        "look upstream for the cause of a wrong dashboard, a late table or a failed job",
        {"job": "investigation"},
        has_column=True,
        values=_values,
        only_reads=True,
        restates=("incident", "change", "fixtures", "runbook", "upstream"),
    ),
)
