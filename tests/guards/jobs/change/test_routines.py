"""Whether a function's body names the column `title` of `books`."""

import pytest

from guards.core.dependents import Dependent
from guards.jobs.change.database.routines import inserts_by_position, names_column


@pytest.mark.parametrize(
    ("body", "is_named"),
    [
        ("SELECT title FROM books", True),
        ('SELECT b."title" FROM public.books AS b', True),
        ("SELECT * INTO r FROM books; RETURN r.title", True),
        ("EXECUTE 'SELECT title FROM books WHERE a = ''--'''", True),
        ("WITH found AS (SELECT * FROM books) SELECT f.title FROM found f", True),
        ("SELECT 1 FROM books; IF x IS DISTINCT FROM r.title THEN", True),
        ("one books; SELECT one.title", True),
        ("SELECT f.title FROM films f JOIN books b USING (id)", False),
        ("SELECT 1 FROM books; SELECT title FROM films", False),
        ("SELECT subtitle FROM books -- not the title", False),
        ("SELECT NEW.title", False),
    ],
)
def test_a_word_counts_unless_it_is_shown_to_be_another_tables(body, is_named):
    assert names_column(Dependent("function", "f", definition=body), "books", "title") is is_named


@pytest.mark.parametrize(
    ("body", "is_named"),
    [
        ("NEW.title := 'x'", True),
        ("INSERT INTO log VALUES (OLD.title)", True),
        ("IF to_jsonb(NEW) ->> 'title' = '' THEN", True),
        ("UPDATE films SET title = NEW.name", False),
    ],
)
def test_a_triggers_function_need_not_name_its_table(body, is_named):
    function = Dependent("function", "f", definition=body, traits=("trigger",))
    assert names_column(function, "books", "title") is is_named


def test_an_insert_that_lists_no_columns_depends_on_them_all():
    bodies = ("INSERT INTO public.books VALUES (1)", "INSERT INTO books (id) VALUES (1)")
    found = [inserts_by_position(Dependent("function", "f", definition=b), "books") for b in bodies]
    assert found == [True, False]
