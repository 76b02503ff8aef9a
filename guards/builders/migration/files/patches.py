"""The stages as patches to the user's own dbt project, to be applied in order."""

import difflib
import json
import re
from collections.abc import Iterator, Mapping

import yaml

from guards.builders.migration.draft import PackageDraft
from guards.builders.migration.migration import Migration
from guards.dbt.files import ProjectFiles
from guards.sql.spelling import in_jinja
from guards.sql.statement import Edit, Source

Changes = dict[str, str | None]
"""Each file's new text, or None to delete it."""


def patch_files(draft: PackageDraft, parity_test: str) -> dict[str, str]:
    project = draft.rename.project if draft.rename else draft.migration.project
    files: Changes = dict(project.files) if project else {}
    patches = {}
    for stage, changes in project_stages(draft, parity_test).items():
        if patch := patch_of(files, changes):
            patches[f"patches/{stage}.patch"] = patch
        files |= changes
    return patches


def patch_of(files: Mapping[str, str | None], changes: Mapping[str, str | None]) -> str:
    return "".join(_diff(path, files.get(path), text) for path, text in sorted(changes.items()))


def project_stages(draft: PackageDraft, parity_test: str) -> dict[str, Changes]:
    migration, route, project = draft.migration, draft.route, draft.migration.project
    if project is None:
        return {}
    expand: Changes = {}
    contract: Changes = dict(_documented_columns(project, migration))
    if route.stages and route.project_path:
        expand[route.project_path] = route.stages.expand
        contract[route.project_path] = route.stages.contract
    test = f"{project.test_path}/{draft.parity_path.split('/')[-1]}"
    is_in_project = route.project_path or any(_tables(project, migration.dbt_call))
    if migration.new and is_in_project and test not in project.files:
        expand[test], contract[test] = parity_test, None
    migrate: Changes = {
        each.project_path: each.rewrite.text
        for each in draft.consumers
        if each.project_path and each.rewrite
    }
    if rename := draft.rename:
        expand = {**rename.edited(rename.meanwhile), **expand}
        moved = rename.edited(rename.meanwhile, rename.early)
        migrate = {path: moved[path] for path in moved if rename.early.get(path)}
        contract = {test: None} if test in expand else {}
        contract |= rename.finished
    return {f"1_{draft.first_stage}": expand, "2_migrate": migrate, "3_contract": contract}


def _documented_columns(project: ProjectFiles, migration: Migration) -> Mapping[str, str]:
    """Tests of the old column would fail once it is gone, so they move or go with it."""
    edits: dict[str, list[Edit]] = {}
    for path, table in _tables(project, migration.dbt_call):
        text, entries = project.files[path], _entries(table, "columns")
        for entry in _entries(table, "columns", migration.old):
            found = _moved(entry, migration) if migration.new else _removed(text, entry, entries)
            edits.setdefault(path, []).extend(found)
    return {path: Source(project.files[path], "").edited(each) for path, each in edits.items()}


def _tables(project: ProjectFiles, call: tuple[str, ...]) -> Iterator[tuple[str, yaml.Node]]:
    """Yield each YAML entry of the table, as nodes, since those know their place in the text."""
    for path, _ in project.documents:
        document = yaml.compose(project.files[path], yaml.SafeLoader)
        found = _entries(document, "models" if call[0] == "ref" else "sources", call[1])
        if call[0] == "source":
            found = [table for source in found for table in _entries(source, "tables", call[2])]
        yield from ((path, table) for table in found)


def _entries(node: yaml.Node | None, key: str, name: str = "") -> list[yaml.Node]:
    found = _child(node, key)
    entries = found.value if isinstance(found, yaml.SequenceNode) else []
    names = (str(getattr(_child(entry, "name"), "value", "")).lower() for entry in entries)
    return [entry for entry, own in zip(entries, names, strict=True) if name.lower() in ("", own)]


def _child(node: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return next((value for name, value in pairs if name.value == key), None)


def _moved(entry: yaml.Node, migration: Migration) -> Iterator[Edit]:
    is_plain = migration.spelt(migration.final) == migration.final
    values = {"name": migration.final if is_plain else migration.spelt(migration.final)}
    if migration.operation == "retype":
        values["data_type"] = migration.new_type
    for key, value in values.items():
        if node := _child(entry, key):
            is_bare = re.fullmatch(r"\w+", value) and yaml.safe_load(value) == value
            scalar = value if is_bare else json.dumps(in_jinja(value), ensure_ascii=False)
            yield Edit(node.start_mark.index, node.end_mark.index, scalar)


def _removed(text: str, entry: yaml.Node, entries: list[yaml.Node]) -> Iterator[Edit]:
    start = text.rfind("\n", 0, entry.start_mark.index) + 1
    if text[start : entry.start_mark.index].strip() != "-":
        return  # A list on one line is left to a person.
    last = entry
    while isinstance(last, yaml.CollectionNode) and last.value and not last.flow_style:
        last = last.value[-1][1] if isinstance(last, yaml.MappingNode) else last.value[-1]
    end = len(text[: last.end_mark.index].rstrip())
    end = text.find("\n", end) + 1 or len(text)
    heading = re.search(r"^[ \t]*columns:\s*\Z", text[:start], re.MULTILINE)
    yield Edit(heading.start() if heading and len(entries) == 1 else start, end, "")


def _diff(path: str, before: str | None, after: str | None) -> str:
    """With no `diff --git` line, Git reads each path from the folder in which it is run."""
    name = f"{path}\t" if " " in path else path
    old, new = [
        "/dev/null" if text is None else f"{side}/{name}"
        for side, text in (("a", before), ("b", after))
    ]
    lines = difflib.unified_diff(_lines(before), _lines(after), old, new)
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _lines(text: str | None) -> list[str]:
    """Only a line feed ends a line for Git."""
    return re.findall(r"[^\n]*\n|[^\n]+", text or "")
