"""Whether a drafted dbt model is grounded in the catalog, and the files of one that is."""
