"""A pull request as facts, and which of its models each part of the gate must look at."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from guards.dbt.project import Model, Project, ancestors, descendants, edited
from guards.jobs.check.diff import scope_of
from guards.jobs.check.migrations import Scripts, altered_tables


@dataclass(frozen=True)
class PullRequestFacts:
    """Every path is relative to the project's folder."""

    compared_with: str
    base: Project
    head: Project
    prefix: str = "."
    """The project's folder, from the repository's top."""
    scripts: Scripts = field(default_factory=dict)
    suspects: tuple[str, ...] = ()
    """The models that use Jinja, if a macro or the project's settings changed."""
    platform: str = ""
    """The warehouse, if a manifest names it."""
    configures_tests: bool = False
    """`dbt_project.yml` changed, and it configures tests."""
    leases: tuple[str, ...] = ()
    """From the working folder. All of them, since the catalog can move under any file."""
    unleased: tuple[str, ...] = ()
    """The files that stay while their lease is deleted."""
    renaming: tuple[str, ...] = ()
    """The files whose edit changes how dbt names tables or schemas."""
    has_packages: bool = True
    is_past: bool = False
    """The head is an earlier commit."""

    def sides(self) -> tuple[Project, Project]:
        """Return the base and the head, with the tables that only a migration names."""
        altered = altered_tables(self.scripts, self.base)
        own = {id: model for id, model in altered.items() if id not in self.base}
        return {**self.base, **own}, {**self.head, **own}

    def compared(self) -> Mapping[str, Model]:
        """The models that can have changed, and all that those are built from."""
        base, head = self.sides()
        touched = edited(base, head).union(self.suspects, altered_tables(self.scripts, self.base))
        return {id: base.get(id) or head[id] for id in sorted(scope_of(base, head, touched))}

    def needs_dbt(self) -> bool:
        sides = (self.base, self.head)
        return any(id in side and side[id].needs_dbt for id in self.compared() for side in sides)

    def retested(self) -> set[str]:
        """The models whose SQL or tests changed, and so may no longer stop a past incident."""

        def substance(model: Model | None) -> Model | None:
            return model and replace(model, path="", schema="")

        ids = {*self.base, *self.head}
        changed = {id for id in ids if substance(self.base.get(id)) != substance(self.head.get(id))}
        return ids if self.configures_tests else changed.union(self.suspects)

    def replayed(self) -> Mapping[str, Model]:
        """Those below what changed show how far bad rows get; their other inputs let them run."""
        models = {**self.head, **self.base}
        reach = descendants(self.retested(), self.base, self.head)
        scope = ancestors(reach, self.base, self.head) & models.keys()
        return {id: models[id] for id in sorted(scope)}
