"""The staged way to rename, drop or retype a column, and its proof on generated rows."""

from guards.builders.migration.draft import (
    PackageDraft,
    draft_of,
    has_safe_way,
    names_in_project,
    tables_to_generate,
)
from guards.builders.migration.migration import Migration
from guards.builders.migration.package import build_package
from guards.builders.migration.project import Project

__all__ = [
    "Migration",
    "PackageDraft",
    "Project",
    "build_package",
    "draft_of",
    "has_safe_way",
    "names_in_project",
    "tables_to_generate",
]
