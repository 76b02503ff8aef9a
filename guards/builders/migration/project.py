"""The former name of `ProjectFiles`."""

from guards.dbt.files import ProjectFiles as Project

__all__ = ["Project"]
