"""The way to make a set of changes, as files.

`drafts_of` takes the resolved changes, the snapshot and perhaps the user's dbt project, and gives
one draft for each change. `build_package` takes those and the verdict, and gives each file's text.
A later change is written against the schema and the SQL that the earlier ones leave. What cannot
be written safely is left to a person, with the reason. `guards.jobs.change.proof` checks the files.
"""

from guards.builders.migration.draft import (
    PackageDraft,
    has_safe_way,
    names_in_project,
    tables_to_generate,
)
from guards.builders.migration.migration import Migration
from guards.builders.migration.package import build_package
from guards.builders.migration.sequence import drafts_of

__all__ = [
    "Migration",
    "PackageDraft",
    "build_package",
    "drafts_of",
    "has_safe_way",
    "names_in_project",
    "tables_to_generate",
]
