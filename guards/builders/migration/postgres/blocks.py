"""The steps that must read PostgreSQL's catalog when they run, so that they are never stale."""

from typing import Final

from guards.builders.migration.postgres.script import block, name, retried
from guards.builders.migration.postgres.target import Target
from guards.probes.sandbox import literal
from guards.sql.postgres_catalog import DEPENDENCIES

IS_VIEW: Final = """identity LIKE 'rule "\\_RETURN" on %'"""

_BACKFILL_NOTE: Final = """\
-- Fills 200 pages of the table a transaction, and skips the rows that are done. The table's own
-- update triggers and rules are off only within each transaction, which writers then wait for.
SET lock_timeout = '500ms';
SET statement_timeout = '12h';"""
_BACKFILL: Final = """\
FOR part IN
  SELECT oid FROM pg_class WHERE relkind = 'r'
    AND (oid = {oid} OR oid IN (SELECT relid FROM pg_partition_tree({oid})))
LOOP
  FOR page IN 0 .. pg_relation_size(part) / current_setting('block_size')::int BY 200 LOOP
    SELECT string_agg('DISABLE ' || what, ', '),
      string_agg(CASE mode WHEN 'A' THEN 'ENABLE ALWAYS ' ELSE 'ENABLE ' END || what, ', ')
    INTO pause, resume FROM (
      SELECT format('TRIGGER %I', tgname), tgenabled FROM pg_trigger
      WHERE tgrelid = part AND tgtype & 16 > 0 AND (tgconstraint = 0 OR NOT tgisinternal)
        AND tgname !~ '^[!~]warrant_'
      UNION SELECT format('RULE %I', rulename), ev_enabled FROM pg_rewrite
      WHERE ev_class = part AND ev_type = '2'
    ) own (what, mode) WHERE mode IN ('O', 'A');
{batch}
    COMMIT;
  END LOOP;
END LOOP;"""
_BATCH: Final = """\
IF pause IS NOT NULL THEN EXECUTE format('ALTER TABLE %s %s', part, pause); END IF;
EXECUTE format(
  'UPDATE %s t %s AND t.ctid >= ''(%s,0)'' AND t.ctid < ''(%s,0)''',
  part, {update}, page, page + 200
);
SET CONSTRAINTS ALL IMMEDIATE;
IF pause IS NOT NULL THEN EXECUTE format('ALTER TABLE %s %s', part, resume); END IF;"""

_GRANTEE: Final = "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END"
_GRANT_OPTION: Final = "CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END"
_COPY_GRANTS: Final = f"""\
FOR step IN
  SELECT format('GRANT %s (%I) ON %s TO %s%s', privilege_type, {{to}}, {{oid}},
    {_GRANTEE}, {_GRANT_OPTION})
  FROM aclexplode((SELECT attacl FROM {{source}}))
LOOP EXECUTE step; END LOOP;"""

_VIEWS_DOWN: Final = f"""\
CREATE TEMPORARY TABLE warrant_views ON COMMIT DROP AS
WITH RECURSIVE readers (oid, depth) AS (
  SELECT r.ev_class, 1 FROM (
{{dependencies}}
  ) d JOIN pg_rewrite r ON (r.tableoid, r.oid, r.rulename) = (d.classid, d.objid, '_RETURN')
  WHERE attname = {{column}}
  UNION SELECT r.ev_class, depth + 1 FROM readers
  JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, readers.oid)
  JOIN pg_rewrite r ON (r.tableoid, r.oid, r.rulename) = (d.classid, d.objid, '_RETURN')
  WHERE r.ev_class <> readers.oid
)
SELECT (SELECT max(depth) FROM readers WHERE oid = c.oid) AS depth, title, kind, concat(
    'CREATE ', kind, ' ', title, ' WITH (' || array_to_string(reloptions, ', ') || ')',
    (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = reltablespace),
    ' AS ', rtrim({{query}}, ';'), CASE WHEN NOT relispopulated THEN ' WITH NO DATA' END,
    '; ALTER ', kind, ' ', title, ' OWNER TO ', relowner::regrole
  ) AS creation,
  ARRAY(
    SELECT format('GRANT %s%s ON %s TO %s%s', privilege_type, ' (' || part || ')', title,
      {_GRANTEE}, {_GRANT_OPTION})
    FROM (
      SELECT NULL, relacl UNION ALL
      SELECT quote_ident(attname), attacl FROM pg_attribute WHERE attrelid = c.oid
    ) rights (part, list), aclexplode(list) WHERE grantee <> relowner
    UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = c.oid
    UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = c.oid
    UNION ALL SELECT pg_get_ruledef(oid) FROM pg_rewrite
      WHERE ev_class = c.oid AND rulename <> '_RETURN'
    UNION ALL SELECT format('ALTER VIEW %s ALTER %I SET DEFAULT %s', title, attname,
      pg_get_expr(adbin, adrelid))
      FROM pg_attrdef JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
      WHERE adrelid = c.oid
    UNION ALL SELECT format('COMMENT ON %s %s IS %L',
      CASE objsubid WHEN 0 THEN kind ELSE 'COLUMN' END,
      (pg_identify_object(classoid, objoid, objsubid)).identity, description)
      FROM pg_description WHERE (classoid, objoid) = (c.tableoid, c.oid)
  ) AS steps
FROM pg_class c, LATERAL (
  SELECT (pg_identify_object(c.tableoid, c.oid, 0)).identity AS title,
    CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind
) named WHERE c.oid IN (SELECT oid FROM readers);
FOR reader IN SELECT * FROM warrant_views ORDER BY depth DESC, title LOOP
  EXECUTE format('DROP %s %s', reader.kind, reader.title);
END LOOP;"""
_VIEWS_UP: Final = f"""\
FOR reader IN SELECT * FROM warrant_views ORDER BY depth, title LOOP
  EXECUTE reader.creation;
  -- Default privileges may have given more than the view had.
  FOR step IN
    SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', reader.title,
      {_GRANTEE})
    FROM pg_class, aclexplode(relacl) WHERE oid = reader.title::regclass AND grantee <> relowner
  LOOP EXECUTE step; END LOOP;
  FOREACH step IN ARRAY reader.steps LOOP EXECUTE step; END LOOP;
END LOOP;"""


def backfill(target: Target, update: str) -> str:
    """`update` runs from SET to the end of a WHERE, and calls the table `t`."""
    lines = retried(_BATCH.format(update=literal(update))).split("\n")
    body = _BACKFILL.format(oid=target.oid, batch="\n".join(f"    {line}" for line in lines))
    return f"{_BACKFILL_NOTE}\n{block(body, 'part regclass; pause text; resume text;')}"


def comment_of(table: str, column: str) -> str:
    place = f"attrelid = {literal(table)}::regclass AND attname = {literal(column)}"
    return f"(SELECT col_description(attrelid, attnum) FROM pg_attribute WHERE {place})"


def set_comment(table: str, column: str, text: str) -> str:
    """`text` is SQL."""
    place = literal(f"{table}.{name(column)}")
    return block(f"EXECUTE format('COMMENT ON COLUMN %s IS %L', {place},\n  {text});")


def copy_grants(target: Target, source: str, to: str) -> str:
    body = _COPY_GRANTS.format(to=literal(to), oid=target.oid, source=target.attribute(source))
    return f"-- Copies the grants that are on the column itself.\n{block(body, 'step text;')}"


def views_down(target: Target, column: str, *, then_named: str = "") -> str:
    """`then_named` is for a column whose name is found nowhere else in a view's text."""
    query = "pg_get_viewdef(c.oid)"
    if then_named:
        query = f"replace({query}, {literal(column)}, {literal(name(then_named))})"
    found = "\n".join(f"    {line}" for line in DEPENDENCIES.format(table=target.oid).split("\n"))
    body = _VIEWS_DOWN.format(dependencies=found, column=literal(column), query=query)
    said = "-- Notes the views on the column, and on those views, then drops them, the last first."
    return f"{said}\n{block(body, 'reader record;')}"


def views_up() -> str:
    said = "-- Creates those views again, with their owners, grants, options, indexes and comments."
    return f"{said}\n{block(_VIEWS_UP, 'reader record; step text;')}"
