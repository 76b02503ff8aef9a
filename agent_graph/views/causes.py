"""A causal cut and the missing evidence, by name, for the terminal, the run page and MCP."""

from collections.abc import Iterable

from pydantic import BaseModel, ConfigDict

from agent_graph.views.phrases import describe_urn
from guards.core.snapshot import Snapshot
from guards.core.words import listed
from guards.jobs.explain.explanation import DecidingFact
from guards.jobs.explain.missing import MissingEvidence


class _AboutAnAsset(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)

    asset: str
    urn: str


class Deciding(_AboutAnAsset):
    fact: str
    without: str
    """The decision from the rest of the cut."""
    without_in_full: str
    """The decision from all the other evidence. If it is unchanged, there is a second reason."""


class RankedGap(_AboutAnAsset):
    why: str
    weight: int
    settles: int
    """How many assets are in doubt for want of it."""
    settles_names: str


def title_in(snapshot: Snapshot, urn: str) -> str:
    asset = snapshot.assets.get(urn)
    return asset.title if asset else describe_urn(urn)


def named_cut(cut: Iterable[DecidingFact], snapshot: Snapshot) -> list[Deciding]:
    return [
        Deciding(
            asset=title_in(snapshot, each.subject),
            urn=each.subject,
            fact=each.fact,
            without=each.without,
            without_in_full=each.without_in_full,
        )
        for each in cut
    ]


def named_gaps(missing: Iterable[MissingEvidence], snapshot: Snapshot) -> list[RankedGap]:
    return [
        RankedGap(
            asset=title_in(snapshot, each.subject),
            urn=each.subject,
            why=each.message,
            weight=each.weight,
            settles=len(each.settles),
            settles_names=listed([title_in(snapshot, urn) for urn in each.settles]),
        )
        for each in missing
    ]
