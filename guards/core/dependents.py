"""What depends on a table and its columns, as the database itself says. It holds no row."""

from dataclasses import dataclass
from typing import Final

VIEWS: Final = ("view", "materialized view")


@dataclass(frozen=True, slots=True)
class LiveColumn:
    name: str
    type: str
    collation: str = ""
    """Only if it is not the type's own."""
    is_required: bool = False
    is_generated: bool = False
    is_inherited: bool = False
    has_grants: bool = False


@dataclass(frozen=True, slots=True)
class Dependent:
    kind: str
    """`view`, `index`, `key`, `check`, `foreign key`, `trigger`, `default` and so on."""
    name: str
    columns: tuple[str, ...] = ()
    """Those of the table that it uses. An empty name stands for the table as a whole."""
    held: tuple[str, ...] = ()
    """Those that the database refuses to drop while it exists. It goes with any of the others."""
    identity: str = ""
    """How a script knows it when it runs."""
    schema: str = ""
    table: str = ""
    """In SQL, the table or the view that it belongs to."""
    parent: str = ""
    """In SQL, the table that a foreign key refers to."""
    definition: str = ""
    """An index's from `USING` on, a function's signature and body, a sequence's options."""
    index: str = ""
    """For a key, the definition of its index."""
    traits: tuple[str, ...] = ()
    """Such as `unique`, `clustered` or `not valid`. For a view, its options."""
    arguments: tuple[str, ...] = ()
    """A trigger's."""
    comment: str = ""
    obstacle: str = ""
    """Why a script cannot make it again without a long lock."""

    @property
    def title(self) -> str:
        name = f"{self.schema}.{self.name}" if self.kind in (*VIEWS, "function") else self.name
        return f"the {self.kind} {name}".strip()


@dataclass(frozen=True, slots=True)
class LiveTable:
    """A partitioned table has the dependents of its partitions too."""

    schema: str
    name: str
    columns: tuple[LiveColumn, ...] = ()
    dependents: tuple[Dependent, ...] = ()
    """With every trigger, and every function that names the table or is a trigger's."""
    key: tuple[str, ...] = ()
    """The primary key."""
    has_heirs: bool = False
    """Other tables inherit from it, and are not partitions."""
    engine: str = "PostgreSQL"

    def column(self, name: str) -> LiveColumn | None:
        """A connector may have put the name in lower case."""
        found = [each for each in self.columns if each.name.lower() == name.lower()]
        return next((each for each in found if each.name == name), found[0] if found else None)

    def view(self, name: str) -> Dependent | None:
        """`name` is the catalog's, which may have the database in front."""
        own = name.lower().split(".")[-2:]
        views = (each for each in self.dependents if each.kind in VIEWS)
        return next((v for v in views if [v.schema.lower(), v.name.lower()] == own), None)

    def using(self, column: str) -> list[Dependent]:
        return [each for each in self.dependents if column in each.columns]
