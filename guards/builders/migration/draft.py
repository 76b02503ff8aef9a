"""All that is decided about a package before any file is written."""

from dataclasses import dataclass
from typing import Final

from guards.builders.migration.consumers import Consumer, consumers_of, live_view, tables_that_read
from guards.builders.migration.migration import Migration
from guards.builders.migration.stages import Route, route_of
from guards.builders.rename import ProjectRename
from guards.core.case import Judgement
from guards.core.dependents import Dependent
from guards.core.rules import GUARD_FAILED

UNDO_CONTRACT: Final = "rollback/undo_contract.sql"
UNDO_EXPAND: Final = "rollback/undo_expand.sql"
UNDO_AT_ONCE: Final = "rollback/undo_at_once.sql"
_NO_SAFE_WAY: Final = ("name-taken", GUARD_FAILED)


@dataclass(frozen=True, slots=True)
class PackageDraft:
    migration: Migration
    route: Route
    consumers: tuple[Consumer, ...]
    folder: str = ""
    """In a set of changes, where this one's files are, with a closing slash."""
    rename: ProjectRename | None = None
    """The edits of the user's project, if the change renames a column of one of its tables."""

    @property
    def first_stage(self) -> str:
        if not self.migration.is_staged:
            return "apply"
        return "deprecate" if self.migration.operation == "drop" else "expand"

    @property
    def expand_path(self) -> str:
        return f"1_{self.first_stage}/{self.migration.name}.sql"

    @property
    def at_once_path(self) -> str:
        return f"0_at_once/{self.migration.name}.sql"

    @property
    def undo_path(self) -> str:
        return UNDO_EXPAND if self.migration.is_staged else "rollback/undo.sql"

    @property
    def contract_path(self) -> str:
        return f"3_contract/{self.migration.name}.sql"

    @property
    def model_name(self) -> str:
        return f"{self.migration.name}_compat"

    @property
    def model_path(self) -> str:
        return f"models/{self.model_name}.sql"

    @property
    def parity_path(self) -> str:
        return f"tests/{self.migration.name}_parity.sql"

    @property
    def left_to_owners(self) -> list[Dependent]:
        """What stops the contract, and is edited by no script of the package."""
        edited = [live_view(each.view, self.migration) for each in self.rewritten if each.view]
        blockers = self.route.stages.blockers if self.route.stages else ()
        return [each for each in blockers if each not in edited]

    @property
    def rewritten(self) -> list[Consumer]:
        return [consumer for consumer in self.consumers if consumer.rewrite]


def has_safe_way(judgement: Judgement) -> bool:
    return not any(finding.rule in _NO_SAFE_WAY for finding in judgement.verdict.findings)


def draft_of(migration: Migration) -> PackageDraft:
    consumers = consumers_of(migration) if migration.is_staged else []
    return PackageDraft(migration, route_of(migration), tuple(consumers))


def tables_to_generate(migration: Migration) -> list[str]:
    """Return the datasets beside the table whose schemas and assertions shape the proof's rows."""
    table = migration.tables.of(migration.urn)
    readers = [*tables_that_read(migration), *([table] if table.sql else [])]
    inputs = {urn for reader in readers for urn in reader.inputs}
    return sorted(urn for urn in inputs if urn.startswith("urn:li:dataset:"))


def names_in_project(migration: Migration) -> list[str]:
    """Return the names that a file of the user's dbt project may know the table by."""
    return sorted({migration.dbt_call[-1], migration.relation_parts[-1]})
