"""What the user's dbt project adds to the catalog's account of who reads a table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Final

from pydantic import TypeAdapter

from guards.core.case import Case
from guards.core.snapshot import Asset, Snapshot, Sql
from guards.core.urns import dataset_urn
from guards.dbt.assets import with_readers
from guards.dbt.project import Model, Project, descendants
from guards.jobs.change.step import ChangeStep
from guards.jobs.check.matching import match_model, one_owner_each

MODELS: Final = "dbt_models"
"""The key among a case's facts of what `models_reached` gave."""
_BY_URN: Final = TypeAdapter(dict[str, Model])


def models_reached(project: Project, snapshot: Snapshot, tables: Sequence[str]) -> dict[str, Model]:
    """Return by URN the models in the snapshot, and those behind `tables` that it lacks.

    Only the latter keep their code and their parents, which are then URNs too.
    """
    assets = snapshot.assets
    datasets = [urn for urn, asset in assets.items() if asset.kind == "dataset"]
    matches = one_owner_each(
        {id: match_model(m, datasets, assets, None) for id, m in project.items()}
    )
    known = {id: match.members[0].urn for id, match in matches.items() if match.members}
    changed = {member.urn for urn in tables for member in snapshot.with_siblings(urn)}
    behind = descendants((id for id, urn in known.items() if urn in changed), project)
    urns = {id: dataset_urn("dbt", id.partition(".")[2]) for id in behind} | known
    models = {}
    for id, urn in sorted(urns.items()):
        model = project[id]
        models[urn] = Model(id, model.name, model.table, readers=model.readers, macros=model.macros)
        if id not in known:
            parents = tuple(urns[each] for each in model.parents if each in urns)
            models[urn] = replace(models[urn], template=model.template, parents=parents)
    return models


def in_project(case: Case) -> Case:
    """Return the case with the project's readers in its snapshot, if a project was given."""
    if MODELS not in case.facts:
        return case
    models, assets = _BY_URN.validate_python(case.facts[MODELS]), dict(case.snapshot.assets)
    for urn, model in models.items():
        sql = (Sql(model.template),)
        added = Asset(urn, name=model.name, platform="dbt", inputs=model.parents, sql=sql)
        assets.setdefault(urn, added)
    columns = [each.column.lower() for each in ChangeStep.of(case.plan).change_set if each.column]
    snapshot = with_readers(replace(case.snapshot, assets=assets), models, columns)
    return replace(case, snapshot=snapshot)
