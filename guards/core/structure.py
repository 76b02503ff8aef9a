"""What the database itself says about a table. It holds definitions, and never a row."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class StoredColumn:
    name: str
    type: str
    """With each domain replaced by the type under it, and an enum by `text`."""
    nullable: bool = True
    values: tuple[str, ...] = ()
    """The members of its enum, or of the enum that it is an array of."""
    is_generated: bool = False


@dataclass(frozen=True, slots=True)
class StoredKey:
    """A primary key, a unique constraint or index, or an exclusion constraint."""

    name: str
    columns: tuple[str, ...]
    where: str = ""
    """The rows that a partial index covers."""
    is_plain: bool = True
    """If not, it compares expressions or overlaps, and distinct values may still clash."""


@dataclass(frozen=True, slots=True)
class StoredCheck:
    name: str
    sql: str
    """A condition that is false of no row: a `CHECK`, a domain's, or the partitions' bounds."""
    value: str = ""
    """For a domain's, the column that `VALUE` stands for."""


@dataclass(frozen=True, slots=True)
class StoredReference:
    columns: tuple[str, ...]
    parent: tuple[str, str]
    """Its schema and its name."""
    parent_columns: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class StoredTable:
    """A partitioned table has the rules of its partitions too."""

    schema: str
    name: str
    columns: tuple[StoredColumn, ...] = ()
    keys: tuple[StoredKey, ...] = ()
    checks: tuple[StoredCheck, ...] = ()
    references: tuple[StoredReference, ...] = ()
    partition_of: tuple[tuple[str, str], ...] = ()
    """The schema and the name of each partitioned table above it."""
