"""The changes that a diff showed, as steps of the run."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Final

from sqlglot import exp

from guards.core.changes import Change, ChangeSet
from guards.core.snapshot import Gap
from guards.core.urns import dataset_urn
from guards.dbt.lines import line_naming
from guards.dbt.project import Model, descendants, edited, key_of
from guards.impact.tables import name_parts
from guards.jobs.change.step import ChangeStep, Head, HeadTable
from guards.jobs.check.acceptance import Acceptance
from guards.jobs.check.diff import Comparison, Diff, Names
from guards.jobs.check.matching import Match
from guards.jobs.check.rebuild import built_otherwise
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.shape import normalised

_BUILT: Final = ("model", "seed", "snapshot")


@dataclass(frozen=True)
class ChangeSteps:
    comparison: Comparison
    diff: Diff
    matches: Mapping[str, Match]
    accepted: Sequence[Acceptance] = ()
    settled: Mapping[str, str] = field(default_factory=dict)
    """By a model's id, how real data showed that its rows stay the same."""
    platform: str = ""
    prefix: str = "."
    """The project's folder, from the repository's top."""

    def from_top(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.prefix, path))

    def excuses(self, id: str, path: str, columns: Sequence[str]) -> dict[str, str]:
        model = self._model(id)
        return {
            each.rule: f"accepted in {self.from_top(each.path)}:{each.line}: {each.reason}"
            for each in self.accepted
            if each.covers((path, model.path), model.name, columns)
        }

    def urn(self, id: str) -> str:
        members = self.matches.get(id, Match()).members
        return members[0].urn if members else dataset_urn("dbt", id.partition(".")[2])

    def all(self) -> list[ChangeStep]:
        """One step a change, except that a model's recomputed columns share one."""
        sets: dict[object, list[Change]] = {}
        for change in self.diff.changes:
            key = change.dataset if change.operation == "recompute" else change
            sets.setdefault(key, []).append(change)
        steps = [self.step(tuple(changes)) for changes in sets.values()]
        return steps + [self._reorder(id, *each) for id, each in self.diff.reordered.items()]

    def _reorder(self, id: str, path: str, before: Names, after: Names) -> ChangeStep:
        moved = (old for old, new in zip(before, after, strict=True) if old != new)
        changes = (Change(operation="recompute", dataset=id, column=c, path=path) for c in moved)
        step = self.step(tuple(changes))
        assert step.head
        tables = dict(step.head.tables)
        # Elsewhere each `*` stays spelt out: the diff shows that it gives the values that it gave.
        for reader in {c.dataset for c in self.diff.changes if c.operation == "recompute"}:
            model, urn = self.comparison.head[reader], self.urn(reader)
            if model.sql and id in model.parents:
                sql = self._in_catalog_names(model.sql, model.parents)
                tables[urn] = tables[urn].model_copy(update={"sql": sql})
        head = step.head.model_copy(update={"tables": tables, "reorder": (before, after)})
        return step.model_copy(update={"head": head, "unread": ()})

    def step(self, changes: ChangeSet) -> ChangeStep:
        found, columns = changes[0], [each.column for each in changes if each.column]
        base, head, target = self.comparison.base, self.comparison.head, found.dataset
        behind = sorted(descendants([target], base, head) - {target})
        read = {parent for id in behind if id in head for parent in head[id].parents}
        tables = {self.urn(id): self._listed(id) for id in sorted({target, *read})}
        # `ref` follows a model to its new table, so only readers outside the project lose it.
        is_lost = found.operation in ("drop", "rename")
        moved = is_lost and not columns and target in head and head[target].kind in _BUILT
        for id in behind:
            table = self._consumer(id)
            inputs = tuple(u for u in table.inputs or () if not (moved and u == self.urn(target)))
            sql = "" if moved else table.sql
            tables[self.urn(id)] = table.model_copy(update={"inputs": inputs, "sql": sql})
        named = re.compile(rf"\b(?:{'|'.join(map(re.escape, columns))})\b", re.IGNORECASE)
        gaps = [
            Gap(self.urn(id), "a conditional part of its SQL names the column")
            for id in behind
            if id in head and columns and named.search(head[id].branches)
        ]
        if doubt := self.matches.get(target, Match()).doubt:
            gaps.append(Gap(self.urn(target), doubt))
        children = [id for id in behind if id in base and target in base[id].parents]
        readers = (id for id in children if named.search(base[id].sql or base[id].template))
        heirs = (
            each.dataset
            for each in self.diff.changes
            if each.dataset in children and each.dataset not in self._edited
            if each.operation == found.operation and each.column in columns
        )
        old_types = self.diff.old_types.get(target, {}) if found.operation == "retype" else {}
        excuses = self.excuses(target, found.path or "", columns)
        if found.operation == "recompute" and target in self.settled:
            excuses |= dict.fromkeys(("changed-logic", "final-model"), self.settled[target])
        at_head = Head(
            model=target,
            tables=tables,
            old_type=old_types.get(found.column or "", ""),
            edited_readers=tuple(self.urn(id) for id in readers if id in self._edited),
            edited=tuple(self.urn(id) for id in behind if id in self._rewritten),
            passes_into=tuple(dict.fromkeys(map(self.urn, heirs))),
            moved=moved,
            models={
                self.urn(id): self._readers(id, target, moved=moved) for id in (*behind, target)
            },
            is_final=self._is_final(target),
            places=self._places(target, behind, columns),
            excuses=excuses,
            platform=self.platform,
            is_past=self.comparison.is_past,
        )
        place = {"dataset": self.urn(target), "path": self.from_top(found.path or "")}
        placed = tuple(each.model_copy(update=place) for each in changes)
        return ChangeStep.stating(placed).model_copy(
            update={"head": at_head, "unread": tuple(gaps)}
        )

    @cached_property
    def _edited(self) -> set[str]:
        return edited(self.comparison.base, self.comparison.head)

    @cached_property
    def _rewritten(self) -> set[str]:
        return built_otherwise(self.comparison)

    @cached_property
    def _consumers(self) -> dict[str, HeadTable]:
        return {}

    @cached_property
    def _read_in_base(self) -> set[str]:
        return {parent for model in self.comparison.base.values() for parent in model.parents}

    def _model(self, id: str) -> Model:
        return self.comparison.head.get(id) or self.comparison.base.get(id) or Model(id, id, id)

    def _is_final(self, id: str) -> bool:
        """The base decides, since its readers are the ones that exist."""
        model = self.comparison.base.get(id)
        if not model or model.kind not in ("model", "snapshot") or model.is_private:
            return False
        return model.access == "public" or id not in self._read_in_base

    def _places(self, target: str, behind: Sequence[str], columns: Sequence[str]) -> dict[str, str]:
        places: dict[str, str] = {}
        for model in (self.comparison.head[id] for id in behind if id in self.comparison.head):
            line = line_naming(model, *columns) or line_naming(model, self._model(target).name)
            place = f"{self.from_top(model.path)}:{line}" if line else self.from_top(model.path)
            members = self.matches.get(model.id, Match()).members
            places |= dict.fromkeys((self.urn(model.id), *(m.urn for m in members)), place)
        return places

    def _readers(self, id: str, target: str, *, moved: bool) -> Model:
        """Behind the target a column keeps its name, or else has a step of its own."""
        head, known = self.comparison.head, self._model(id)
        # What still refers to a deleted model is listed under its bare name.
        model = head.get(id) or head.get(f"external.{known.name}") or Model(id, id, id)
        readers = tuple(r for r in model.readers if r.id or id == target)
        if moved and id == target:
            readers = ()
        return replace(
            Model(id, known.name, known.table, readers=readers, macros=model.macros),
            access="private" if self.comparison.base.get(id, known).is_private else "",
            is_incremental=known.is_incremental,
        )

    def _listed(self, id: str) -> HeadTable:
        model = self.comparison.head.get(id) or self.comparison.base.get(id)
        shapes = (side[id] for side in (self.diff.base, self.diff.head) if id in side)
        columns = dict.fromkeys(name for shape in shapes for name in shape.columns)
        return HeadTable(name=model.name if model else id, columns=tuple(columns))

    def _consumer(self, id: str) -> HeadTable:
        if id not in self._consumers:
            parents: tuple[str, ...] = ()
            sql: str | None = ""
            if model := self.comparison.head.get(id):
                parents, sql = model.parents, self.diff.head[id].sql or model.sql
                # The catalog's SQL will do for a model that dbt could not render, unless it moved.
                unrendered = model.template if id in self._edited else None
                sql = self._in_catalog_names(sql, parents) if sql else unrendered
            update = {"inputs": tuple(map(self.urn, parents)), "sql": sql}
            self._consumers[id] = self._listed(id).model_copy(update=update)
        return self._consumers[id]

    def _in_catalog_names(self, sql: str, parents: tuple[str, ...]) -> str:
        names = {key_of(id): name_parts(self.urn(id))[-3:] for id in parents}
        try:
            query = normalised(sql, self.comparison.dialect)
        except UnresolvedSqlError:
            return sql
        for table in query.find_all(exp.Table):
            if parts := names.get(table.db):
                if not table.alias:
                    table.set("alias", exp.TableAlias(this=table.this.copy()))
                for key, part in zip(("this", "db", "catalog"), [*parts[::-1], ""], strict=False):
                    table.set(key, exp.to_identifier(part) if part else None)
        return query.sql(self.comparison.dialect, comments=False)
