"""Every file of a migration package, with the evidence behind it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from guards.builders.migration.consumers import Consumer
from guards.builders.migration.draft import UNDO_CONTRACT, UNDO_EXPAND, PackageDraft
from guards.builders.migration.files.brief import brief
from guards.builders.migration.files.dbt_models import carried_constraints, dbt_files
from guards.builders.migration.files.patches import patch_files
from guards.builders.migration.files.readme import readme, stages_in_words
from guards.builders.migration.files.rehearsal import PROFILES, PROJECT, rehearsal_files
from guards.builders.migration.sample.tables import NoSampleError
from guards.core.case import Judgement
from guards.core.manifest import Package
from guards.probes import (
    Executor,
    QueryError,
)


def build_package(
    executor: Executor, draft: PackageDraft, judgement: Judgement
) -> tuple[Mapping[str, str], Package]:
    """Return the text of each file, and the package that lists them."""
    migration, stages = draft.migration, draft.route.stages
    own = {member.urn for member in migration.members}
    texts: dict[str, str] = {}
    evidence: dict[str, tuple[str, ...]] = {}

    def add(files: Mapping[str, str], urns: Iterable[str] = ()) -> None:
        texts.update(files)
        evidence.update(dict.fromkeys(files, tuple(sorted(own.union(urns) - {""}))))

    if stages:
        add({draft.expand_path: stages.expand, draft.contract_path: stages.contract})
        add({UNDO_CONTRACT: stages.undo_contract, UNDO_EXPAND: stages.undo_expand})
    for consumer in draft.consumers:
        if consumer.rewrite:
            add({consumer.path: consumer.rewrite.text}, _urns(draft, [consumer]))
    if not migration.obstacle:
        for path, text in dbt_files(draft).items():
            is_tested = path == "models/schema.yml" or path.startswith(f"tests/{draft.model_name}")
            add({path: text}, (c.evidence for c in carried_constraints(migration) if is_tested))
        add(patch_files(draft, texts[draft.parity_path]), _urns(draft, draft.rewritten))
        with suppress(NoSampleError, QueryError):  # The checks then say why.
            rehearsal = rehearsal_files(executor, draft)
            add({"dbt_project.yml": PROJECT, "profiles.yml": PROFILES})
            for path, (text, urns) in rehearsal.items():
                add({path: text}, urns)
    affected = [entry.urn for entry in judgement.impact if entry.exposure != "clear"]
    add({"brief.md": brief(draft)}, [*affected, *_urns(draft, draft.consumers)])
    add({"README.md": readme(draft, judgement, list(texts))})
    return texts, Package(evidence, _details(draft))


def _urns(draft: PackageDraft, consumers: Iterable[Consumer]) -> list[str]:
    members = draft.migration.tables.members
    return [urn for each in consumers if each.table for urn in members(each.table.urn)]


def _details(draft: PackageDraft) -> dict[str, object]:
    migration, has_sql = draft.migration, bool(draft.route.stages)
    files = [
        [draft.expand_path] * has_sql,
        [consumer.path for consumer in draft.rewritten],
        [draft.contract_path] * has_sql,
    ]
    return {
        "dataset": migration.change.table.urn,
        "operation": migration.operation,
        "column": migration.old,
        "new_column": migration.new or None,
        "dialect": migration.dialect,
        "changed_as": draft.route.kind,
        "stages": [
            {"name": name, "files": paths}
            for name, paths in zip(stages_in_words(draft), files, strict=True)
        ],
        "rollback": [UNDO_CONTRACT, UNDO_EXPAND] * has_sql,
        "by_hand": [
            {"consumer": each.table.urn if each.table else each.title, "reason": each.obstacle}
            for each in draft.consumers
            if each.obstacle
        ],
    }
