"""Whether a drafted dbt model is grounded in the catalog.

Takes a draft's SQL, the tables that it names, and the result of running it on generated rows.
Gives a verdict whose messages name the remedy. A draft is accepted only if it is one read-only
query whose every table and column is in the catalog.
"""
