"""Looks a project's models up in the catalog."""

from collections.abc import Sequence
from typing import Final

from agent_graph.datahub.discovery import Discovery
from guards.core.urns import dataset_key
from guards.dbt.project import Model
from guards.impact.tables import name_parts
from guards.jobs.check.matching import DEFAULT_ENVIRONMENT, Match, match_model, one_owner_each

_MODELS_A_SEARCH: Final = 20


def find_assets(
    discovery: Discovery, models: Sequence[Model], environment: str | None
) -> dict[str, Match]:
    """Search for many at once, and then alone for each one that this left in doubt."""
    matches: dict[str, Match] = {}
    for start in range(0, len(models), _MODELS_A_SEARCH):
        batch = models[start : start + _MODELS_A_SEARCH]
        found, complete = _search(discovery, batch, environment, pages=2)
        for model in batch:
            if not (complete or _is_certain(found[model.id], environment)):
                found |= _search(discovery, [model], environment, pages=4)[0]
        matches |= found
    return one_owner_each(matches)


def _search(
    discovery: Discovery, models: Sequence[Model], environment: str | None, pages: int
) -> tuple[dict[str, Match], bool]:
    names = {model.id: {model.table.lower(), model.name.lower()} for model in models}
    found = discovery.search(sorted(set().union(*names.values())), pages=pages)
    spellings = {hit.urn: {name_parts(hit.urn)[-1], hit.name.lower()} for hit in found.hits}
    candidates = {id: [u for u, s in spellings.items() if s & own] for id, own in names.items()}
    assets = discovery.assets(urn for urns in candidates.values() for urn in urns)
    matches = {}
    for model in models:
        urns = {each for urn in candidates[model.id] for each in (urn, *assets[urn].siblings)}
        matches[model.id] = match_model(model, list(urns), assets, environment)
    return matches, found.complete


def _is_certain(match: Match, environment: str | None) -> bool:
    wanted = (environment or DEFAULT_ENVIRONMENT).upper()
    return not match.doubt and dataset_key(match.members[0].urn).environment == wanted
