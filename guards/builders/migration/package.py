"""Every file of a migration package, with the evidence behind it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from guards.builders.migration.consumers import Consumer
from guards.builders.migration.draft import UNDO_AT_ONCE, UNDO_CONTRACT, PackageDraft
from guards.builders.migration.files.brief import brief
from guards.builders.migration.files.consumer_scripts import consumer_files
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
    executor: Executor, drafts: Sequence[PackageDraft], judgement: Judgement
) -> tuple[Mapping[str, str], Package]:
    """Return the text of each file, and the package that lists them."""
    texts: dict[str, str] = {}
    evidence: dict[str, tuple[str, ...]] = {}
    for draft in drafts:
        for path, (text, urns) in _files(executor, draft).items():
            texts[draft.folder + path], evidence[draft.folder + path] = text, urns
    texts["README.md"] = readme(drafts, judgement, list(texts))
    tables = {member.urn for draft in drafts for member in draft.migration.members}
    evidence["README.md"] = tuple(sorted(tables))
    details = [_details(draft) for draft in drafts]
    return texts, Package(evidence, details[0] if len(drafts) == 1 else {"changes": details})


def _files(executor: Executor, draft: PackageDraft) -> dict[str, tuple[str, tuple[str, ...]]]:
    """Return one change's files, each with its text and the URNs behind it."""
    migration, stages = draft.migration, draft.route.stages
    own = {member.urn for member in migration.members}
    made: dict[str, tuple[str, tuple[str, ...]]] = {}

    def add(files: Mapping[str, str], urns: Iterable[str] = ()) -> None:
        evidence = tuple(sorted(own.union(urns) - {""}))
        made.update({path: (text, evidence) for path, text in files.items()})

    if stages:
        add({draft.expand_path: stages.expand, draft.undo_path: stages.undo_expand})
    if stages and migration.is_staged:
        add({draft.contract_path: stages.contract, UNDO_CONTRACT: stages.undo_contract})
    if stages and stages.at_once:
        add({draft.at_once_path: stages.at_once, UNDO_AT_ONCE: stages.undo_at_once})
    for consumer in draft.consumers:
        if consumer.rewrite:
            add(consumer_files(consumer, migration), _urns(draft, [consumer]))
    if migration.is_staged and not migration.obstacle:
        for path, text in dbt_files(draft).items():
            is_tested = path == "models/schema.yml" or path.startswith(f"tests/{draft.model_name}")
            add({path: text}, (c.evidence for c in carried_constraints(migration) if is_tested))
        add(patch_files(draft, made[draft.parity_path][0]), _urns(draft, draft.rewritten))
        with suppress(NoSampleError, QueryError):  # The checks then say why.
            rehearsal = rehearsal_files(executor, draft)
            add({"dbt_project.yml": PROJECT, "profiles.yml": PROFILES})
            for path, (text, urns) in rehearsal.items():
                add({path: text}, urns)
    affected = [entry.urn for entry in migration.change.impact.assets if entry.exposure != "clear"]
    add({"brief.md": brief(draft)}, [*affected, *_urns(draft, draft.consumers)])
    return made


def _urns(draft: PackageDraft, consumers: Iterable[Consumer]) -> list[str]:
    members = draft.migration.tables.members
    return [urn for each in consumers if each.table for urn in members(each.table.urn)]


def _details(draft: PackageDraft) -> dict[str, object]:
    migration = draft.migration
    files = {"migrate": [consumer.path for consumer in draft.rewritten]}
    rollback = []
    if draft.route.stages:
        files |= {draft.first_stage: [draft.expand_path], "contract": [draft.contract_path]}
        rollback = [UNDO_CONTRACT, draft.undo_path] if migration.is_staged else [draft.undo_path]
    return {
        "dataset": migration.change.table.urn,
        "operation": migration.operation,
        "column": migration.old or None,
        "new_column": migration.final or None,
        "dialect": migration.dialect,
        "changed_as": draft.route.kind,
        "stages": [
            {"name": name, "files": [draft.folder + path for path in files.get(name, ())]}
            for name in stages_in_words(draft)
        ],
        "rollback": [draft.folder + path for path in rollback],
        "by_hand": [
            {"consumer": each.table.urn if each.table else each.title, "reason": each.obstacle}
            for each in draft.consumers
            if each.obstacle
        ],
    }
