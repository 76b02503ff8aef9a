"""A column's rename as edits of the user's dbt project, such as a reviewer would make.

Takes the project's files, a model or a source, and the two names. Gives the edits for each file:
the alias where the column is made, each name that means it, and each setting or test that names
it. A `*` stays as it is. What cannot be edited safely is listed, with the reason.
"""

from guards.builders.rename.plan import ProjectRename, plan_rename, table_called

__all__ = ["ProjectRename", "plan_rename", "table_called"]
