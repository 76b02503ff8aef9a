"""Queries on PostgreSQL's own catalog, which both Warrant and the scripts that it writes run."""

from typing import Final

DEPENDENCIES: Final = """\
WITH RECURSIVE family (oid) AS (
  SELECT {table}::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = oid
)
SELECT d.classid, d.objid, d.objsubid, d.deptype, coalesce(a.attname, '') AS attname,
  CASE WHEN f.adnum = a.attnum THEN 'its default' ELSE o.type || ' ' || o.identity END AS identity
FROM family JOIN pg_depend d ON (d.refclassid, d.refobjid) = ('pg_class'::regclass, family.oid)
-- A partition key is recorded the other way round, as a column that depends on its table.
LEFT JOIN pg_attribute a ON a.attrelid = d.refobjid
  AND a.attnum = CASE WHEN d.refobjsubid = 0 AND d.objid = d.refobjid THEN d.objsubid
    ELSE d.refobjsubid END
LEFT JOIN pg_attrdef f ON (d.classid, d.objid) = ('pg_attrdef'::regclass, f.oid)
LEFT JOIN pg_constraint k ON (d.classid, d.objid) = ('pg_constraint'::regclass, k.oid),
  pg_identify_object(d.classid, d.objid, d.objsubid) o
WHERE (k.oid IS NULL OR k.conislocal AND k.conparentid = 0 AND k.contype <> 'n') AND NOT EXISTS (
  SELECT FROM pg_depend p WHERE (p.classid, p.objid, p.deptype) = (d.classid, d.objid, 'P')
)"""
"""What depends on `table` or a table under it, by column. A partition's copies are left out."""

OWN_FUNCTIONS: Final = """\
SELECT p.*, (pg_identify_object(p.tableoid, p.oid, 0)).identity FROM pg_proc p
WHERE p.pronamespace::regnamespace::text NOT IN ('pg_catalog', 'information_schema')
  AND NOT EXISTS (
    SELECT FROM pg_depend WHERE (classid, objid, deptype) = (p.tableoid, p.oid, 'e')
  )"""
"""The functions that are not PostgreSQL's or an extension's."""
