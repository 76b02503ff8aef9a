"""Every edit of a rename, file by file, and the stage at which each can be made."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from guards.builders.rename.queries import QueryEdit, edit_owner, edit_reader, output_names
from guards.builders.rename.settings import added_to_contract, edit_settings
from guards.dbt.files import ProjectFiles
from guards.dbt.nodes import entries_of
from guards.dbt.project import Model, ancestors, descendants
from guards.dbt.shapes import parents_first
from guards.sql.mentions import mentions
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.relations import UNLISTED, KnownTable
from guards.sql.statement import Edit, Source

Edits = defaultdict[str, list[Edit]]


@dataclass
class ProjectRename:
    project: ProjectFiles
    renamed: list[Model]
    """The column's own table, then each model that takes the new name from it."""
    meanwhile: Edits = field(default_factory=lambda: defaultdict(list))
    """Needed only while the table has both columns."""
    early: Edits = field(default_factory=lambda: defaultdict(list))
    """Can be made as soon as the table has the new column."""
    late: Edits = field(default_factory=lambda: defaultdict(list))
    """Can be made only as the table loses the old one."""
    by_hand: dict[str, str] = field(default_factory=dict)
    """By its place, each thing that is left to a person, with why."""

    def edited(self, *stages: Edits) -> dict[str, str]:
        """Return the new text of each file that these edits touch."""
        paths = sorted({path for stage in stages for path, edits in stage.items() if edits})
        return {
            path: Source(self.project.files[path], "").edited(
                edit for stage in stages for edit in stage.get(path, ())
            )
            for path in paths
        }

    @property
    def finished(self) -> dict[str, str]:
        return self.edited(self.early, self.late)


def plan_rename(
    project: ProjectFiles,
    table: Model,
    names: tuple[str, str],
    dialect: str,
    *,
    carries: bool,
    rewritten: str = "",
) -> ProjectRename:
    """`names` are plain, the old one first. `rewritten` is the model's SQL if no alias will do."""
    planner = _Planner(project, table, (names[0].lower(), names[1]), dialect)
    planner.edit_owner(rewritten)
    planner.edit_readers(carries=carries)
    planner.edit_settings()
    planner.list_what_is_left()
    return planner.plan


class _Planner:
    def __init__(
        self, project: ProjectFiles, table: Model, names: tuple[str, str], dialect: str
    ) -> None:
        self.plan = ProjectRename(project, [table])
        self._models, self._files, self._table = project.project, project.files, table
        self._names, self._dialect = names, dialect
        self._called = {_call_of(model): model.id for model in self._models.values()}
        self._columns: dict[str, Sequence[str]] = {}
        self._restoring: set[str] = set()
        self._tests: set[str] = set()
        self._behind = descendants([table.id], self._models)
        for id in parents_first(self._models, ancestors(self._behind, self._models)):
            with suppress(UnresolvedSqlError):
                if self._models[id].is_query:
                    source = Source(self._models[id].template, dialect, is_template=True)
                    self._columns[id] = output_names(source, self._resolve)
            if id == table.id and names[0] not in self._columns.get(id, ()):
                self._columns[id] = [*self._columns.get(id, [UNLISTED]), names[0]]

    def edit_owner(self, rewritten: str) -> None:
        path = self._table.path
        if not self._table.is_query:
            return
        try:
            self.plan.late[path] += edit_owner(
                self._source(path), self._resolve, *self._names
            ).edits
        except UnresolvedSqlError as error:
            if rewritten:
                self.plan.late[path].append(Edit(0, len(self._files[path]), rewritten))
            else:
                self.plan.by_hand[path] = f"its SQL {error}"

    def edit_readers(self, *, carries: bool) -> None:
        for model in map(self._models.__getitem__, parents_first(self._models, self._behind)):
            if set(self._renamed).intersection(model.parents):
                # A snapshot's table holds its history under the old name.
                edit = self._edit(model.path, model.name, carries=carries and model.kind == "model")
                self.plan.renamed += [model] if edit.passes_on else []
        singular = (t for m in self.plan.renamed for t in m.tests if t.sql)
        texts = {test.sql for test in singular}
        self._tests = {path for path, text in self._files.items() if text in texts}
        for path in sorted(self._tests):
            self._edit(path, path, carries=True)

    def edit_settings(self) -> None:
        plan, (old, new) = self.plan, self._names
        tested = {
            f"the unit test {test['name']}": str(test.get("model"))
            for _, document in plan.project.documents
            for test in entries_of(document, "unit_tests")
        }
        waiting = {*self._restoring, self._table.name}
        for each in edit_settings(self._files, self._renamed, old, new, self._tests):
            path, edit = each.mention.path, each.edit
            if any(e.start <= edit.start < e.end for e in (*plan.late[path], *plan.early[path])):
                continue
            is_early = each.reader.startswith("semantic model") or (
                each.reader in tested and tested[each.reader] not in waiting
            )
            (plan.early if is_early else plan.late)[path].append(edit)
            if self._table.types and each.mention.describes_column_of(self._table):
                entry = added_to_contract(each.mention, self._files[path], new)
                plan.meanwhile[path] += [entry] if entry else []

    def list_what_is_left(self) -> None:
        after, old = ProjectFiles({**self._files, **self.plan.finished}).project, self._names[0]
        for reader in (reader for id in self._renamed for reader in after[id].readers):
            is_named = not reader.id or reader.id.startswith("semantic_model.")
            if is_named and old in reader.columns and reader.path not in self._tests:
                self.plan.by_hand[reader.place(old)] = f"{reader.name} names the column"
        for model in (self._models[id] for id in sorted(self._behind)):
            if set(self._renamed).intersection(model.parents):
                for macro in (each for each in model.macros if mentions(each.text, old)):
                    self.plan.by_hand.setdefault(model.path, f"{macro.place} names the column")
            if model.name in self._restoring and model.types:
                self.plan.by_hand[model.path] = "its `*` gains a column that its contract lacks"

    @property
    def _renamed(self) -> list[str]:
        return [model.id for model in self.plan.renamed]

    def _edit(self, path: str, name: str, *, carries: bool) -> QueryEdit:
        if not path.endswith(".sql"):
            self.plan.by_hand[path] = f"{name} is not a query, and may read the column"
            return QueryEdit()
        source = self._source(path)
        try:
            edit = edit_reader(source, self._resolve, self._renamed, *self._names, carries=carries)
        except UnresolvedSqlError as error:
            if mentions(source.text, self._names[0]) or re.search(
                r"\*|\{\{(?!\s*ref)", source.text
            ):
                self.plan.by_hand[path] = f"its SQL {error}"
            return QueryEdit()
        (self.plan.late if edit.restores else self.plan.early)[path] += edit.edits
        self._restoring |= {name} if edit.restores else set()
        return edit

    def _source(self, path: str) -> Source:
        return Source(self._files[path], self._dialect, is_template=True)

    def _resolve(self, parts: Iterable[str]) -> KnownTable | None:
        id = self._called.get(tuple(parts))
        return KnownTable(id, self._columns.get(id, ())) if id else None


def _call_of(model: Model) -> tuple[str, ...]:
    """As a masked template names the model."""
    if model.kind == "source":
        return "_source", *model.id.lower().split(".", 3)[2:]
    return "_ref", model.name.lower()


def table_called(project: Mapping[str, Model], call: Sequence[str]) -> Model | None:
    """Return the one model or source that `ref` or `source` with these arguments means."""
    wanted = (f"_{call[0]}", *(name.lower() for name in call[1:]))
    found = [model for model in project.values() if _call_of(model) == wanted]
    is_editable = len(found) == 1 and found[0].kind in ("model", "source")
    return found[0] if is_editable else None
