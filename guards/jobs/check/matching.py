"""Which of the catalog's assets a model is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from guards.core.snapshot import Asset
from guards.core.urns import dataset_key
from guards.dbt.assets import DBT_ID
from guards.dbt.jinja import has_jinja
from guards.dbt.project import Model
from guards.impact.tables import name_parts

DOCUMENTED_ONLY: Final = "documented_columns_only"
"""A property of an asset whose schema may leave columns out."""
DEFAULT_ENVIRONMENT: Final = "PROD"


@dataclass(frozen=True, slots=True)
class Match:
    members: tuple[Asset, ...] = ()
    """The asset, then its siblings."""
    doubt: str = ""

    @property
    def columns(self) -> dict[str, str]:
        """The warehouse's own types win, since dbt records a type without its size."""
        whole = (m for m in self.members if DOCUMENTED_ONLY not in m.properties)
        return {
            column.name.lower(): column.native_type
            for member in sorted(whole, key=lambda member: member.platform != "dbt")
            for column in member.columns
            if "." not in column.name
        }


def match_models(
    models: Mapping[str, Model],
    candidates: Mapping[str, Sequence[str]],
    assets: Mapping[str, Asset],
    environment: str | None,
) -> dict[str, Match]:
    """Only the models that were looked up are matched."""
    return one_owner_each(
        {id: match_model(models[id], urns, assets, environment) for id, urns in candidates.items()}
    )


def match_model(
    model: Model, candidates: Sequence[str], assets: Mapping[str, Asset], environment: str | None
) -> Match:
    """By dbt id, or else by the table's name. With no `environment`, PROD is preferred."""
    live = [assets[urn] for urn in sorted(candidates) if assets[urn].presence == "live"]
    named = [a for a in live if name_parts(a.urn)[-1] == model.table.lower()]
    in_schema = [a for a in named if name_parts(a.urn)[-2:-1] == [model.schema.lower()]]
    # A source or a migration names its schema outright, while a model's is that of some profile.
    is_fixed = model.kind in ("source", "table") and model.schema and not has_jinja(model.schema)
    identified = [a for a in live if a.properties.get(DBT_ID) == model.id]
    fitting = identified or (in_schema if in_schema or is_fixed else named)
    wanted = (environment or DEFAULT_ENVIRONMENT).upper()
    there = [asset for asset in fitting if dataset_key(asset.urn).environment == wanted]
    fitting = there if there or environment else fitting
    tables = {min(a.urn, *a.siblings, a.urn): a for a in reversed(fitting)}
    if len(tables) != 1:
        return _unmatched("fits several tables in" if tables else "is not in")
    (asset,) = tables.values()
    members = (asset, *(assets[urn] for urn in asset.siblings if urn in assets))
    ids = {member.properties[DBT_ID] for member in members if DBT_ID in member.properties}
    if ids and model.id not in ids and model.kind in ("model", "seed", "snapshot"):
        return Match(members, f"only its name matches: the catalog knows it as `{min(ids)}`")
    return Match(members)


def is_certain(match: Match, environment: str | None) -> bool:
    """Whether no further namesake could be a better match."""
    wanted = (environment or DEFAULT_ENVIRONMENT).upper()
    return not match.doubt and dataset_key(match.members[0].urn).environment == wanted


def one_owner_each(matches: Mapping[str, Match]) -> dict[str, Match]:
    """A model often has its source's name, and must not be taken for that table."""
    claims = defaultdict(list)
    for id, match in matches.items():
        if match.members:
            by_id = any(member.properties.get(DBT_ID) == id for member in match.members)
            strength = by_id, id.startswith("source."), not id.startswith("table.")
            claims[min(member.urn for member in match.members)].append((strength, id))
    losers = (id for rivals in claims.values() for _, id in sorted(rivals)[:-1])
    # A migration may well alter a table that dbt builds, and is no rival to it.
    lost = {id: _unmatched("is not in") for id in losers if not id.startswith("table.")}
    return {**matches, **lost}


def _unmatched(problem: str) -> Match:
    return Match(doubt=f"it {problem} the catalog, so its other readers are not known")
