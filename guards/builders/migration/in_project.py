"""A rename in the user's own dbt project: as the stages' patches, or as one patch."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Final

from guards.builders.migration.draft import PackageDraft
from guards.builders.migration.files.patches import patch_of
from guards.builders.rename import ProjectRename, plan_rename, table_called
from guards.core.errors import InputError
from guards.core.manifest import Package
from guards.core.markdown import as_code, in_markdown
from guards.core.words import listed
from guards.dbt.assets import DBT_ID, is_dbt_reader
from guards.dbt.files import ProjectFiles

ONE_PATCH: Final = "patches/rename.patch"
_PLAIN: Final = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def with_rename(draft: PackageDraft, project: ProjectFiles, *, carries: bool) -> PackageDraft:
    """Return the draft as it is, unless it renames a plainly named column of the project's."""
    migration, stages = draft.migration, draft.route.stages
    names = migration.old, migration.new
    table = table_called(project.project, migration.dbt_call)
    is_plain = all(_PLAIN.fullmatch(name) and migration.spelt(name) == name for name in names)
    if not (table and is_plain) or migration.operation != "rename" or migration.obstacle:
        return draft
    rewritten = stages.contract if stages and draft.route.project_path else ""
    rename = plan_rename(
        project, table, names, migration.dialect, carries=carries, rewritten=rewritten
    )
    # The package holds no second version of a file that the patches edit in their own way.
    migrated = rename.edited(rename.early)
    consumers = tuple(
        each
        for each in draft.consumers
        if each.project_path is None
        or (each.rewrite and each.rewrite.text == migrated.get(each.project_path))
        or (each.obstacle and each.project_path in rename.by_hand)
    )
    return replace(draft, consumers=consumers, rename=rename)


def one_patch(draft: PackageDraft) -> tuple[dict[str, str], Package]:
    """Raises InputError if the rename cannot be made in one commit."""
    migration, rename = draft.migration, draft.rename
    remedy = "leave out --in-place to make it in stages"
    if rename is None or rename.renamed[0].kind != "model":
        raise InputError(
            f"--in-place renames a plain column of one of the project's models: {remedy}"
        )
    if outside := list(_readers_outside(draft, rename)):
        raise InputError(f"{listed(outside)} may read the column, outside the project: {remedy}")
    texts = {
        ONE_PATCH: patch_of(rename.project.files, rename.finished),
        "README.md": "\n".join(_readme(draft, rename)) + "\n",
    }
    evidence = tuple(sorted(member.urn for member in migration.members))
    details = {
        "dataset": migration.change.table.urn,
        "operation": "rename",
        "column": migration.old,
        "new_column": migration.new,
        "renamed_in": [model.name for model in rename.renamed],
        "by_hand": [{"consumer": place, "reason": why} for place, why in rename.by_hand.items()],
    }
    return texts, Package(dict.fromkeys(texts, evidence), details)


def _readers_outside(draft: PackageDraft, rename: ProjectRename) -> Iterator[str]:
    snapshot, impact = draft.migration.change.case.snapshot, draft.migration.change.impact
    renamed = {model.id for model in rename.renamed}
    own = {member.urn for member in draft.migration.members}

    def ids_of(urn: str) -> set[str]:
        return {member.properties.get(DBT_ID, "") for member in snapshot.with_siblings(urn)}

    for entry in (*impact.consumers("exposed"), *impact.consumers("unknown")):
        inputs = (u for each in snapshot.with_siblings(entry.urn) for u in each.inputs)
        reads_it = any(u in own or renamed & ids_of(u) for u in inputs if u in snapshot.assets)
        is_patched = is_dbt_reader(entry.urn) and "(dbt,exposure." not in entry.urn
        if reads_it and not (is_patched or ids_of(entry.urn) & rename.project.project.keys()):
            yield entry.name


def _readme(draft: PackageDraft, rename: ProjectRename) -> Iterator[str]:
    old, new = as_code(draft.migration.old), as_code(draft.migration.new)
    yield f"# Rename {old} to {new}"
    yield ""
    yield f"From the project's own folder, apply [{ONE_PATCH}]({ONE_PATCH}) with `git apply`."
    yield ""
    names = listed([as_code(model.name) for model in rename.renamed], len(rename.renamed))
    yield f"The column becomes {new} in {names}. Every other model keeps the names that it has."
    yield "Tell whoever reads those tables without dbt, since the catalog may not know them."
    if stale := [as_code(model.name) for model in rename.renamed if model.is_incremental]:
        yield f"Build {listed(stale, len(stale))} with `--full-refresh`."
    if rename.by_hand:
        yield from ("", "## Left to you", "")
        yield from (f"- {as_code(p)}: {in_markdown(why)}" for p, why in rename.by_hand.items())
