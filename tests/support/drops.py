"""The verdict on dropping each column, against what PostgreSQL does when it is dropped."""

from collections import Counter
from dataclasses import dataclass, field

import psycopg
from psycopg import sql

from guards.core.urns import dataset_urn
from tests.support.runs import change

COLUMNS = """
SELECT current_database(), relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') AND NOT relispartition
  AND attnum > 0 AND NOT attisdropped ORDER BY 2, attnum
"""
# Those that serve more than one column, and the primary keys.
SHARED = """
SELECT c.oid FROM pg_constraint c WHERE contype = 'p' OR cardinality(conkey) > 1
UNION SELECT objid FROM pg_depend JOIN pg_index ON indexrelid = objid AND refobjid = indrelid
WHERE refobjsubid > 0 GROUP BY objid HAVING count(DISTINCT refobjsubid) > 1
"""
# Each function with made-up arguments, an update that fires each table's triggers, and, where the
# extension is installed, plpgsql_check's reading of the branches that those do not reach.
EXERCISES = """
SELECT 'SELECT ' || p.oid::regproc || '(' || coalesce((
  SELECT string_agg(CASE typcategory WHEN 'D' THEN 'now()' ELSE '''1''' END || '::' || typname, ',')
  FROM unnest(proargtypes) kind JOIN pg_type t ON t.oid = kind
), '') || ')' FROM pg_proc p WHERE p.oid = ANY (%(own)s) AND prorettype <> 'trigger'::regtype
UNION SELECT concat(
  'UPDATE ', tgrelid::regclass, ' SET ', other, ' = ', other,
  ' WHERE ctid = (SELECT min(ctid) FROM ', tgrelid::regclass, ')'
) FROM pg_trigger, LATERAL (
  SELECT quote_ident(attname) AS other FROM pg_attribute
  WHERE attrelid = tgrelid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    AND attidentity = '' AND attname <> %(column)s ORDER BY attnum LIMIT 1
) first WHERE NOT tgisinternal
"""
OWN = """
SELECT oid FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND prokind = 'f'
  AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
"""
CHECKED = """
SELECT p.proname || ': ' || c.message FROM pg_proc p LEFT JOIN pg_trigger t ON t.tgfoid = p.oid,
  plpgsql_check_function_tb(p.oid, coalesce(t.tgrelid, 0)) c
WHERE p.oid = ANY (%(own)s) AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql')
  AND (t.oid IS NOT NULL OR prorettype <> 'trigger'::regtype) AND c.level = 'error'
"""


@dataclass
class Tally:
    pairs: Counter = field(default_factory=Counter)
    """By what PostgreSQL did and the verdict's outcome."""
    false_passes: list = field(default_factory=list)
    unblocked: list = field(default_factory=list)
    needless: list = field(default_factory=list)


def columns_of(address):
    with psycopg.connect(address) as connection:
        return connection.execute(COLUMNS).fetchall()


def compare(warrant, address, columns):
    tally = Tally()
    with psycopg.connect(address, autocommit=True) as connection:
        for database, table, column in columns:
            truth = effect_of_drop(connection, table, column)
            urn = dataset_urn("postgres", f"{database}.public.{table}")
            report = warrant.run(change(urn, column))
            tally.pairs[truth, report.outcome] += 1
            rules = sorted({each.rule for each in report.findings if each.severity != "pass"})
            said = f"{table}.{column} {truth} {report.outcome} {rules}"
            if truth != "harmless" and report.outcome == "pass":
                tally.false_passes.append(said)
            elif truth in ("refused", "breaks") and report.outcome != "block":
                tally.unblocked.append(said)
            elif truth == "harmless" and report.outcome != "pass":
                tally.needless.append(said)
    return tally


def effect_of_drop(connection, table, column):
    drop = sql.SQL("ALTER TABLE {} DROP COLUMN {}").format(*map(sql.Identifier, (table, column)))
    with connection.transaction(force_rollback=True):
        shared, faults = set(connection.execute(SHARED)), _faults(connection, column)
        try:
            connection.execute(drop)
        except psycopg.Error:
            return "refused"
        if _faults(connection, column) - faults:
            return "breaks"
        return "loses" if shared - set(connection.execute(SHARED)) else "harmless"


def _faults(connection, column):
    values = {"own": [oid for (oid,) in connection.execute(OWN)], "column": column}
    faults = set()
    if connection.execute("SELECT FROM pg_extension WHERE extname = 'plpgsql_check'").rowcount:
        faults.update(connection.execute(CHECKED, values))
    for (statement,) in connection.execute(EXERCISES, values).fetchall():
        try:
            with connection.transaction(force_rollback=True):
                connection.execute(statement)
        except psycopg.Error as error:
            faults.add(error.diag.message_primary)
    return faults
