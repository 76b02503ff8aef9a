"""One staged change: the facts that every file of its package is made from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Final

from guards.builders.fixtures.names import safe_name, short_name
from guards.builders.fixtures.reading.catalog import FixtureTables
from guards.builders.fixtures.settings import FixtureSettings
from guards.builders.fixtures.specification import Constraint
from guards.core.changes import Operation
from guards.core.dependents import LiveTable
from guards.core.snapshot import Asset, Column, Snapshot
from guards.core.urns import name_of
from guards.dbt.files import ProjectFiles
from guards.dbt.template import CALL_MARKS
from guards.impact.tables import Tables, name_fits, top_level_names
from guards.jobs.change.change import ResolvedChange
from guards.sql.column_types import parse_type
from guards.sql.dialects import DialectFacts, dialect_of, facts_of
from guards.sql.relations import KnownTable
from guards.sql.spelling import cast_type, is_spellable, sql_name, sql_type

_DBT_NAME: Final = re.compile(r"\w[\w-]*", re.ASCII)


@dataclass(frozen=True)
class Migration:
    change: ResolvedChange
    snapshot: Snapshot
    """The verdict's own, with the tables that were read only to build the package."""
    project: ProjectFiles | None = None
    is_renamed: bool = False
    """An earlier change of the set renames the table."""
    live: LiveTable | None = None
    """What the database says of the table, as the earlier changes of the set leave it."""

    @property
    def operation(self) -> Operation:
        return self.change.operation

    @property
    def is_staged(self) -> bool:
        """Whether it takes a column away from its readers. Any other change is one script."""
        return self.operation in ("drop", "rename", "retype") and not self.change.is_of_table

    @cached_property
    def tables(self) -> Tables:
        consumers = {e.urn for e in self.change.impact.assets if e.via != "sibling"}
        return Tables(self.snapshot.assets, apart=consumers & set(self.change.table.siblings))

    @cached_property
    def urn(self) -> str:
        """Of the logical table."""
        return self.tables.of(self.change.table.urn).urn

    @cached_property
    def members(self) -> tuple[Asset, ...]:
        return tuple(self.snapshot.assets[urn] for urn in self.tables.members(self.urn))

    @cached_property
    def stored(self) -> Asset:
        """The member whose schema is the warehouse's own, if there is one."""
        holders = [m for m in self.members if m.column(self.change.column.name)] or self.members
        return min(holders, key=lambda member: not dialect_of(member.platform))

    @cached_property
    def dbt_node(self) -> Asset | None:
        return next((member for member in self.members if member.platform == "dbt"), None)

    @cached_property
    def kinds(self) -> set[str]:
        return {subtype.lower() for member in self.members for subtype in member.subtypes}

    @cached_property
    def is_view(self) -> bool:
        return any("view" in kind for kind in self.kinds) or creates_view(self.stored)

    @cached_property
    def is_postgres_table(self) -> bool:
        """Its scripts are PostgreSQL's own, and no other engine can run them."""
        is_stored = self.dbt_call[0] != "ref" and not self.is_view
        return is_stored and self.stored.platform == "postgres"

    @cached_property
    def dialect(self) -> str:
        return self.tables.dialect(self.tables.of(self.urn))

    @property
    def facts(self) -> DialectFacts:
        return facts_of(self.dialect)

    @cached_property
    def column(self) -> Column:
        return self.stored.column(self.change.column.name) or self.change.column

    @cached_property
    def columns(self) -> tuple[str, ...]:
        names = dict.fromkeys(column.name for column in self.stored.columns)
        return tuple(n for n in names if "." not in n or n.split(".")[0] not in names)

    @property
    def old(self) -> str:
        return self.column.name

    @cached_property
    def new(self) -> str:
        """The column that the expand stage adds beside the old one, or ""."""
        if not self.is_staged or self.operation == "drop":
            return ""
        if self.operation == "rename":
            return self.change.to
        word = safe_name(re.split(r"[(<]", self.change.to)[0], "typed")
        stem = f"{self.old}_{word.upper() if self.old.isupper() else word}"
        taken = {name.lower() for name in self.columns}
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        return next(name for name in names if name.lower() not in taken)

    @property
    def keeps_name(self) -> bool:
        """The contract gives the new column the old one's name."""
        return self.operation == "retype" and self.is_postgres_table

    @property
    def final(self) -> str:
        """The column that readers use in the end, or ""."""
        return self.old if self.keeps_name else self.new

    @cached_property
    def old_type(self) -> str:
        """Empty when it cannot be read. A catalog may have lost a part, such as a time zone."""
        live = self.live.column(self.old) if self.live and self.is_postgres_table else None
        return sql_type(live.type if live else self.column.native_type, self.dialect)

    @cached_property
    def new_type(self) -> str:
        is_retype = self.operation == "retype"
        return sql_type(self.change.to, self.dialect) if is_retype else self.old_type

    @cached_property
    def type_to_restore(self) -> str:
        """What a consumer must cast to, to get what it got before; "" when it need not."""
        is_same = self.operation == "rename" or not self.change.is_breaking
        return "" if is_same or not self.old_type else self.cast_type(self.old_type)

    @cached_property
    def name(self) -> str:
        """Safe as a file name and as the name of a dbt node."""
        return safe_name(self.dbt_call[-1], "table")

    @cached_property
    def relation_parts(self) -> tuple[str, ...]:
        """A URN may have a platform instance in front of the name that SQL uses."""
        return tuple(name_of(self.stored.urn).split(".")[-self.facts.name_parts :])

    @property
    def relation(self) -> str:
        return ".".join(map(self.spelt, self.relation_parts))

    @cached_property
    def dbt_call(self) -> tuple[str, ...]:
        """`("ref", model)` or `("source", source, table)`."""
        *_, schema, table = ("main", *self.relation_parts)
        call = dbt_call_of(self.dbt_node) if self.dbt_node else None
        if self.project and not call:
            call = self.project.source_call(schema, table)
        if call and all(map(_DBT_NAME.fullmatch, call)):
            return call
        return "source", safe_name(schema, "source"), safe_name(table, "table")

    @cached_property
    def constraints(self) -> tuple[Constraint, ...]:
        """What the schema and the assertions declare. Nothing guessed from a name counts."""
        table = FixtureTables(self.snapshot, FixtureSettings(), [self.stored.urn]).table(
            self.stored.urn
        )
        return tuple(c for c in table.constraints if not c.inferred)

    @cached_property
    def is_required(self) -> bool:
        """dbt records every column as not nullable, so only a warehouse is believed."""
        return not self.column.nullable and self.stored.platform != "dbt"

    @cached_property
    def key(self) -> tuple[str, ...]:
        """Declared columns that identify a row once the old column is gone."""
        if self.live and self.live.key and self.old not in self.live.key:
            return self.live.key
        required = {c.columns[0] for c in self.constraints if c.kind == "not_null"} - {self.old}
        keys = (c.columns for c in self.constraints if c.kind == "unique")
        return next((key for key in keys if required.issuperset(key)), ())

    @cached_property
    def obstacle(self) -> str:
        """Why no SQL can be written for it at all, or ""."""
        names = [name for name in (*self.columns, *self.relation_parts, self.old, self.new) if name]
        folded = [name.lower() for name in (*self.columns, self.new)]
        if not (dialect_of(self.stored.platform) or self.dbt_node):
            return f"{self.stored.platform} does not keep it in a SQL table"
        if self.is_renamed:
            return "an earlier change renames the table, and SQL is written only for its old name"
        if self.operation != "add" and self.old and self.old not in self.columns:
            return (
                "it is a field inside another column, and each warehouse alters those its own way"
            )
        if len(set(folded)) < len(folded):
            return "two of the names differ only in letter case, so cannot be kept apart in SQL"
        ends_script = self.dialect == "snowflake" and "$$" in " ".join(names)
        if ends_script or not all(is_spellable(name, self.dialect) for name in names):
            return "a name has characters that cannot be quoted safely"
        if self.operation == "retype" and not (self.old_type and self.new_type):
            return "the old or the new type is not one that can be read as SQL"
        if self.operation == "drop" and self.columns == (self.old,):
            return "it is the table's only column"
        return ""

    @cached_property
    def new_length(self) -> int | None:
        parsed = parse_type(self.new_type, self.dialect) if self.operation == "retype" else None
        sizes = parsed.expressions if parsed and parsed.is_type(*parsed.TEXT_TYPES) else ()
        return next((int(size.name) for size in sizes if size.name.isdigit()), None)

    def spelt(self, name: str) -> str:
        return sql_name(name, self.dialect)

    def cast_type(self, column_type: str) -> str:
        return cast_type(column_type, self.dialect)

    def resolve(self, reader: Asset | None, parts: Sequence[str]) -> KnownTable | None:
        """Return the table that a name means in `reader`'s SQL, or in a file of the project."""
        if parts[0] in CALL_MARKS:
            if urn := self._dbt_nodes.get((parts[0][1:], *parts[1:])):
                return self._known(urn)
            known = self.tables.resolve(reader, parts[-1:]) if reader else None
            # The table's own call is listed above, so this one is a namesake's.
            return None if known and known.key == self.urn and self.dbt_node else known
        if reader:
            return self.tables.resolve(reader, parts)
        is_ours = len(parts) > 1 and any(name_fits(member.urn, parts) for member in self.members)
        return self._known(self.urn) if is_ours else None

    def _known(self, urn: str) -> KnownTable:
        table = self.tables.of(urn)
        return KnownTable(table.urn, top_level_names(table))

    @cached_property
    def _dbt_nodes(self) -> dict[tuple[str, ...], str]:
        nodes = (a for _, a in sorted(self.snapshot.assets.items()) if a.platform == "dbt")
        tables = (node for node in nodes if node.kind == "dataset" and node.presence == "live")
        calls = {dbt_call_of(node): node.urn for node in tables}
        calls[self.dbt_call] = self.urn
        return {tuple(map(str.lower, call)): urn for call, urn in calls.items()}


def creates_view(asset: Asset) -> bool:
    """With no subtype to go by, SQL that is a bare query or says VIEW defines one."""
    openings = (sql.text.lower().split()[:8] for sql in asset.sql)
    says_view = any("view" in words or words[:1] in (["select"], ["with"]) for words in openings)
    return says_view and not asset.subtypes


def dbt_call_of(node: Asset) -> tuple[str, ...]:
    kind, _, *names = node.properties.get("dbt_unique_id", "").split(".") + [""] * 3
    if kind == "source":
        return "source", names[0], names[1]
    if "source" in map(str.lower, (*node.subtypes, node.properties.get("node_type", ""))):
        return "source", *("main", *name_of(node.urn).split("."))[-2:]
    return "ref", names[0] or short_name(node)
