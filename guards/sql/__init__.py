"""SQL: one parser, one column resolver, and one table of facts about dialects.

Takes text, its dialect, and a function that gives the columns of each table that it names.
Gives what every name means (`binder.bind`), or a summary as plain data (`reads.read_sql`):

    read_sql("select a + 1 as n from t where b > 0", "postgres", resolve)
    # outputs {"n": {(t, "a")}}, rows {(t, "b")}

Guarantees that an answer is whole or not given: an unfamiliar form raises `UnresolvedSqlError`,
and a word that was not bound is listed as a stray. Trees are shared and never edited here.
`shape`, `references` and `translation` are users of the binding; `spelling` writes SQL safely.
"""
