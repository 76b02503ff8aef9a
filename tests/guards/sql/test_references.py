"""Which names mean one column of one table. A use is found or refused, and never passed over."""

import pytest
import sqlglot

from guards.sql.references import IntricateError, References
from guards.sql.relations import KnownTable

TABLES = {
    "users": KnownTable("users", ["id", "email"]),
    "leads": KnownTable("leads", ["id", "email"]),
    "towns": KnownTable("towns", ["town"]),
    "bare": KnownTable("bare", []),
}
REFUSED = None


def references(sql):
    query = sqlglot.parse_one(sql, read="duckdb")
    return References(query, lambda parts: TABLES.get(parts[-1]), "users", "email")


def uses(sql):
    found = references(sql)
    try:
        found.require_plain_use("address")
        return [
            each.sql() for each in (*(r.column for r in found.found()), *found.stars_to_spell_out())
        ]
    except IntricateError:
        return REFUSED


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select email.domain, u.email.email from users u", ["email.domain", "u.email.email"]),
        ("select email.id from users, leads email", []),
        ("select shop.users.email from shop.users", ["shop.users.email"]),
        ("select u.id.email from users u", []),
        ("select email.email.email from users email", ["email.email.email"]),
        ("select email from users order by email", ["email"]),
        ("select 1 as domain from users order by email.domain", ["email.domain"]),
        ("with C as (select * from users) select email from c", ["email"]),
        ("with users as (select 1 n) select email from shop.users", ["email"]),
        ("select * replace (count(*) over () as id) from users", REFUSED),
        ("select id from users order by email", ["email"]),
        ("select u.email from users u order by u.email", ["u.email", "u.email"]),
        ("select rank() over (order by email) as email from users", ["email"]),
        ("select email as email from users group by email", ["email", "email"]),
        ("select id as email from users where email > ''", ["email"]),
        ("select id as email, id from users group by email", REFUSED),
        ("select count(*), count(u.*) from users u", []),
        ("select 1 from users where exists (select * from users)", []),
        ("select 1 from users, (select email from bare)", []),
        ("with c as (select * from users) select email from c", ["email"]),
        ("with c as (select u.* from users u, towns) select email from c", ["email"]),
        ("with c as (select *, 1 n from users) select email from c", ["*"]),
        ("with c (a, b) as (select * from users) select b from c", ["*"]),
        ("with c as (select * from users) select * from c", ["*"]),
        ("select email from (select * from users)", REFUSED),
        ("select email from (select * from users) s", ["email"]),
        ("with c as (select * from users, towns) select email from c", REFUSED),
        ("with c as (select * exclude (id) from users) select email from c", REFUSED),
        ("select t.*, u.* from users u, towns t", ["u.*"]),
        ("select a.email, b.email from users a, users b", ["a.email", "b.email"]),
        ("select u from users u", REFUSED),
        ("select t.u, email from users u, towns t", ["email"]),
        ("select to_json(u.*) from users u", REFUSED),
        ("select b from users u (a, b)", REFUSED),
        ("select columns('e.*') from users", REFUSED),
        ("select 1 from users join towns using (address)", REFUSED),
        ("select (select address from towns) from users", REFUSED),
        ("select id as address from users order by address", []),
        ("select 1 from users union all select address from leads natural join towns", []),
    ],
)
def test_each_use_is_found_or_the_statement_is_refused(sql, expected):
    assert uses(sql) == expected


@pytest.mark.parametrize(
    ("inner", "expected"),
    [
        ("leads", []),
        ("towns", ["email"]),
        ("towns, leads", []),
        ("bare", REFUSED),
        ("elsewhere", REFUSED),
        ("(select 1 email) s", []),
        ("(select 1 n) s", ["email"]),
        ("(select 1 n) s (email)", []),
        ("(select 1 email) s (n)", ["email"]),
        ("(select * from towns, leads) s", []),
        ("(select * from towns) s", ["email"]),
        ("(select * from towns, bare) s", REFUSED),
        ("(select 1 n union select 2) s", ["email"]),
        ("(select * from towns union select * from towns) s", ["email"]),
        ("unnest([1]) s", REFUSED),
        ("unnest([1]) s (n)", ["email"]),
    ],
)
def test_a_name_in_a_subquery_is_the_outer_column_only_if_nothing_nearer_has_it(inner, expected):
    assert uses(f"select 1 from users where exists (select email from {inner})") == expected


@pytest.mark.parametrize(
    ("sql", "contested"),
    [
        ("select email from users, towns", False),
        ("select email from users, towns, bare", True),
        ("select (select email from towns) from users", True),
    ],
)
def test_a_new_name_is_contested_unless_nothing_else_could_have_it(sql, contested):
    found = references(sql)
    assert found.is_contested(next(found.found()), "id") == contested


@pytest.mark.parametrize(
    ("other", "count"),
    [
        ("* from leads", 1),
        ("* from leads union all select * from leads", 2),
        ("* from towns", 0),
        ("* from elsewhere", 0),
        ("* from leads, towns", 0),
        ("* exclude (id) from leads", 0),
    ],
)
def test_a_union_is_lined_up_only_with_a_plain_star_over_the_same_columns(other, count):
    found = references(f"select * from users union all select {other}")
    assert len(list(found.stars_united_with(next(found.stars_to_spell_out())))) == count


def test_a_star_outside_a_union_is_lined_up_with_nothing():
    found = references("select *, (select * from leads) from users")
    assert list(found.stars_united_with(next(found.stars_to_spell_out()))) == []


@pytest.mark.parametrize(
    ("column", "is_other"), [("l.email", True), ("u.email", False), ("email", False)]
)
def test_a_column_is_another_table_s_only_if_its_qualifier_says_so(column, is_other):
    query = sqlglot.parse_one(f"select {column} from users u, leads l")
    found = References(query, lambda parts: TABLES[parts[-1]], "users", "email")
    assert found.is_of_another_table(query.selects[0]) == is_other
