"""A dbt project at one commit, whether it was read from its files or from a manifest."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Final

from guards.core.snapshot import StoredText
from guards.dbt.jinja import blocks_in

OWN_TABLE: Final = "_own"
"""In a reader's `sql`, the schema of the table that it is listed under."""


@dataclass(frozen=True, slots=True)
class DbtTest:
    name: str
    """A generic test's kind, such as `not_null`, or a singular test's own name."""
    column: str = ""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    sql: str = ""
    """A singular test's source. Empty for a generic one."""
    id: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class DbtReader:
    """What names a table's columns and is no model: a setting, a test, a metric, an exposure."""

    name: str
    """For a message: `its unique_key`, `the test not_null`, `metric revenue`."""
    path: str
    columns: Mapping[str, int] = field(default_factory=dict)
    """Each lower-case word that could be a column, with its line, or 0 where no file was read."""
    id: str = ""
    """dbt's, for one that uses the values and so is an asset. The others need only the name."""
    through: tuple[str, ...] = ()
    """The ids of the metrics by which it reads the table."""
    sql: str = ""
    """The query of a test of several tables, which tells whose column a word is."""

    def place(self, column: str) -> str:
        line = self.columns.get(column)
        return f"{self.path}:{line}" if line else self.path


@dataclass(frozen=True, slots=True)
class Model:
    """A model, seed, snapshot or source, or a table that only a migration names."""

    id: str
    """dbt's unique id."""
    name: str
    table: str
    """Its name in the warehouse, which an alias or a version sets apart from `name`."""
    schema: str = ""
    """Empty where only a profile could tell."""
    path: str = ""
    template: str = ""
    """The file's text; for a seed, a digest of it."""
    sql: str | None = None
    """With each parent spelt as its `relation`. None when it could not be rendered."""
    parents: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    """All of them, where they are known without SQL: a seed's header."""
    types: Mapping[str, str] = field(default_factory=dict)
    """Those that a contract or a seed's settings impose, by lower-case name."""
    ephemeral: bool = False
    tests: tuple[DbtTest, ...] = ()
    place: str = ""
    """The database and schema that the project sets for it, as written."""
    # These are no part of what it builds, so they make no difference between two commits.
    stored_as: str = field(default="", compare=False)
    """The table's whole name, as far as it is known."""
    readers: tuple[DbtReader, ...] = field(default=(), compare=False)
    macros: tuple[StoredText, ...] = field(default=(), compare=False)
    """What the project's macros that it calls, at any depth, can put into its SQL."""
    access: str = field(default="", compare=False)
    is_incremental: bool = field(default=False, compare=False)
    first_line: int = field(default=1, compare=False)
    """Where the template starts in its file."""
    render_error: str = field(default="", compare=False)
    """Why dbt could not give its SQL."""

    @property
    def kind(self) -> str:
        return self.id.partition(".")[0]

    @property
    def is_query(self) -> bool:
        return self.kind in ("model", "snapshot") and bool(self.template)

    @property
    def needs_dbt(self) -> bool:
        return self.is_query and self.sql is None and self.path.endswith(".sql")

    @property
    def is_private(self) -> bool:
        return self.ephemeral or self.access == "private"

    @property
    def relation(self) -> str:
        """The same under every profile, so that a base and a head from two targets compare."""
        return f"{key_of(self.id)}.{key_of(self.table)}"

    @property
    def tested_keys(self) -> list[tuple[str, ...]]:
        """The columns that a test requires to be unique in all its rows, the fewest first."""
        keys: list[Any] = []
        for test in self.tests:
            settings = {**test.arguments, **test.arguments.get("config", {})}
            if settings.get("where") or str(settings.get("severity")).lower() == "warn":
                continue
            if test.name == "unique":
                keys.append([test.column])
            elif test.name.endswith("unique_combination_of_columns"):
                keys.append(settings.get("combination_of_columns"))
        lists = (key for key in keys if key and isinstance(key, list))
        named = (tuple(str(name).lower() for name in key) for key in lists)
        return sorted(dict.fromkeys(named), key=len)

    @property
    def branches(self) -> str:
        """The conditional parts, of which any one rendering shows only some."""
        text = self.template
        parts = (text[first.start : last.end] for first, last in blocks_in(text, "if"))
        return " ".join(" ".join(parts).lower().split())


Project = Mapping[str, Model]
"""By unique id."""


def key_of(name: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII).lower()


def descendants(ids: Iterable[str], *projects: Project) -> set[str]:
    """Return the models themselves too."""
    children = defaultdict(list)
    for model in (model for project in projects for model in project.values()):
        for parent in model.parents:
            children[parent].append(model.id)
    return _closure(ids, children)


def ancestors(ids: Iterable[str], *projects: Project) -> set[str]:
    parents: defaultdict[str, list[str]] = defaultdict(list)
    for model in (model for project in projects for model in project.values()):
        parents[model.id] += model.parents
    return _closure(ids, parents)


def edited(base: Project, head: Project) -> set[str]:
    """Return the models that were added, deleted, or changed in more than tests and location."""

    def substance(model: Model | None) -> object:
        return model and replace(model, path="", schema="", tests=())

    return {id for id in {*base, *head} if substance(base.get(id)) != substance(head.get(id))}


def aligned(head: Project, base: Project) -> Project:
    """Give a model that was renamed or versioned, but still builds the same table, its old id."""
    gone = {m.table: id for id, m in base.items() if id not in head and m.kind != "source"}
    old_ids = {
        id: gone.pop(model.table)
        for id, model in head.items()
        if id not in base and model.kind not in ("source", "external") and model.table in gone
    }
    models = {}
    for id, model in head.items():
        sql = model.sql
        for parent in old_ids.keys() & model.parents:
            sql = sql and sql.replace(f"{key_of(parent)}.", f"{key_of(old_ids[parent])}.")
        parents = tuple(old_ids.get(parent, parent) for parent in model.parents)
        models[old_ids.get(id, id)] = replace(
            model, id=old_ids.get(id, id), sql=sql, parents=parents
        )
    return models


def _closure(ids: Iterable[str], following: Mapping[str, list[str]]) -> set[str]:
    found = set(ids)
    pending = list(found)
    while pending:
        fresh = set(following.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found
