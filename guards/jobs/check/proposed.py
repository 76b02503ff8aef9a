"""What the diff showed about one change: the input of its run, and so part of its trace."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from pydantic import BaseModel, ConfigDict
from sqlglot import exp

from guards.core.plan import Plan
from guards.core.snapshot import Gap
from guards.core.urns import dataset_urn
from guards.dbt.project import DbtTest, descendants, edited, key_of
from guards.impact.tables import name_parts
from guards.jobs.check.changes import Found
from guards.jobs.check.diff import Comparison, Diff
from guards.jobs.check.matching import Match
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.shape import normalised

DIFF: Final = "diff"
"""The key of a `Proposed` among a request's inputs, and then among the facts."""
_BUILT: Final = ("model", "seed", "snapshot")
_CALL: Final = re.compile(r"\b(?:ref|source)\s*\(")


class HeadTable(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    columns: tuple[str, ...] = ()
    """Those of the base too, so that SQL which still names a lost one can be read."""
    inputs: tuple[str, ...] | None = None
    """None for a table that is listed only for its columns."""
    sql: str | None = None
    """None leaves the catalog's evidence in force."""


class Proposed(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    found: Found
    tables: dict[str, HeadTable]
    """By URN: the changed table, the project's models behind it, and what those also read."""
    edited_readers: tuple[str, ...] = ()
    """The models that named the column in the base, and that the pull request also edits."""
    passes_into: tuple[str, ...] = ()
    gaps: tuple[Gap, ...] = ()
    moved: bool = False
    """The model is still there, although its table is not."""


@dataclass(frozen=True)
class Proposer:
    comparison: Comparison
    diff: Diff
    matches: Mapping[str, Match]

    def urn(self, id: str) -> str:
        members = self.matches.get(id, Match()).members
        return members[0].urn if members else dataset_urn("dbt", id.partition(".")[2])

    def plan(self, found: Found) -> Plan:
        kind = found.kind
        return Plan(
            job="change",
            datasets=(self.urn(found.model),),
            column=", ".join(found.columns) or None,
            operation=None if kind == "logic" else "drop" if kind == "delete" else kind,
            to=found.to or None,
        )

    def proposed(self, found: Found) -> Proposed:
        base, head, target = self.comparison.base, self.comparison.head, found.model
        behind = sorted(descendants([target], base, head) - {target})
        read = {parent for id in behind if id in head for parent in head[id].parents}
        tables = {self.urn(id): self._listed(id) for id in sorted({target, *read})}
        # `ref` follows a model to its new table, so only readers outside the project lose it.
        moved = found.kind == "delete" and target in head and head[target].kind in _BUILT
        for id in behind:
            table = self._consumer(id)
            inputs = tuple(u for u in table.inputs or () if not (moved and u == self.urn(target)))
            sql = "" if moved else table.sql
            tables[self.urn(id)] = table.model_copy(update={"inputs": inputs, "sql": sql})
        named = re.compile(rf"\b(?:{'|'.join(map(re.escape, found.columns))})\b", re.IGNORECASE)
        gaps = [
            Gap(self.urn(id), "a conditional part of its SQL names the column")
            for id in behind
            if id in head and found.columns and named.search(head[id].branches)
        ]
        if found.kind in ("drop", "rename") and target in head:
            lost = found.columns[0]
            gaps += (
                Gap(self.urn(target), f"the dbt test {test.name} still reads {lost}: update it")
                for test in head[target].tests
                if _reads(test, named)
            )
        if doubt := self.matches.get(target, Match()).doubt:
            gaps.append(Gap(self.urn(target), doubt))
        children = [id for id in behind if id in base and target in base[id].parents]
        readers = (id for id in children if named.search(base[id].sql or base[id].template))
        heirs = (
            each.model
            for each in self.diff.changes
            if each.model in children and each.model not in self._edited
            if found.columns and (each.kind, each.columns) == (found.kind, found.columns)
        )
        return Proposed(
            found=found,
            tables=tables,
            edited_readers=tuple(self.urn(id) for id in readers if id in self._edited),
            passes_into=tuple(map(self.urn, heirs)),
            gaps=tuple(gaps),
            moved=moved,
        )

    @cached_property
    def _edited(self) -> set[str]:
        return edited(self.comparison.base, self.comparison.head)

    @cached_property
    def _consumers(self) -> dict[str, HeadTable]:
        return {}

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


def _reads(test: DbtTest, column: re.Pattern[str]) -> bool:
    """In a singular test of several tables, the name may be another table's column."""
    is_alone = len(_CALL.findall(test.sql)) == 1
    return bool(column.fullmatch(test.column) or (is_alone and column.search(test.sql)))
