"""A dbt project, with everything in it that names a column.

It takes a manifest (`manifest.project_of`) or the project's files (`files.read_projects`), which
are first read into a manifest's form. It gives a `Project`: plain, frozen values by dbt's id.
`assets` puts a project's readers into a snapshot, where the walk and the rules find them.

Jinja is parsed and never run. A template is rendered whole or not at all, and a setting that is
not known to be free of column names is taken to hold them.
"""
