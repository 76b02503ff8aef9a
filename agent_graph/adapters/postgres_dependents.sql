-- One JSON value for one table, in the shape of guards.core.dependents.LiveTable.
WITH own AS (
  SELECT c.*, n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.oid = {table}
), family AS (
  SELECT oid FROM own UNION SELECT relid FROM own, pg_partition_tree(oid)
), edges AS (
  SELECT classid, objid, objsubid, identity, attname, bool_and(deptype = 'n') AS is_held
  FROM ({dependencies}) found GROUP BY 1, 2, 3, 4, 5
  UNION
  -- A column or a function of the table's row type keeps the table from being dropped.
  SELECT classid, objid, objsubid, o.type || ' ' || o.identity, '', true
  FROM own JOIN pg_depend ON (refclassid, refobjid, deptype) = ('pg_type'::regclass, reltype, 'n'),
    pg_identify_object(classid, objid, objsubid) o
), objects AS (
  SELECT classid, objid, objsubid, identity, array_agg(attname ORDER BY attname) AS columns,
    array_agg(attname ORDER BY attname) FILTER (WHERE is_held) AS held
  FROM edges GROUP BY 1, 2, 3, 4
), indexes AS (
  SELECT i.*, c.relname, c.relkind, c.reltablespace,
    substr(
      pg_get_indexdef(c.oid),
      strpos(pg_get_indexdef(c.oid), i.indrelid::regclass || ' USING ')
        + length(i.indrelid::regclass::text) + 1
    ) AS tail,
    ARRAY[
      CASE WHEN indisunique THEN 'unique' END, CASE WHEN indisprimary THEN 'primary' END,
      CASE WHEN indisclustered THEN 'clustered' END,
      CASE WHEN indisreplident THEN 'replica identity' END
    ] AS traits
  FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  WHERE i.indexrelid IN (SELECT objid FROM objects)
    OR i.indrelid IN (SELECT oid FROM family)
), described AS (
  SELECT o.*,
    CASE
      WHEN v.relkind = 'v' THEN 'view'
      WHEN v.relkind = 'm' THEN 'materialized view'
      WHEN k.contype IN ('p', 'u') THEN 'key'
      WHEN k.contype = 'c' THEN 'check'
      WHEN k.contype = 'f' THEN 'foreign key'
      WHEN i.indexrelid IS NOT NULL AND k.oid IS NULL THEN 'index'
      WHEN o.identity = 'its default' THEN 'default'
      WHEN g.attgenerated <> '' THEN 'generated column'
      WHEN o.objid IN (SELECT oid FROM family) AND c.relkind = 'p' THEN 'partition key'
      ELSE named.type
    END AS kind,
    CASE WHEN o.identity = 'its default' THEN '' ELSE coalesce(
      v.relname, k.conname, g.attname, c.relname, t.tgname, y.polname, p.proname, named.identity
    ) END AS name,
    coalesce(n.nspname, '') AS schema,
    coalesce(owner.oid::regclass::text, '') AS "table",
    coalesce(nullif(k.confrelid, 0)::regclass::text, '') AS parent,
    coalesce(
      pg_get_viewdef(v.oid), pg_get_constraintdef(k.oid), i.tail, pg_get_triggerdef(t.oid),
      pg_get_expr(f.adbin, f.adrelid),
      'INCREMENT ' || s.seqincrement || ' MINVALUE ' || s.seqmin || ' START ' || s.seqstart
        || ' CACHE ' || s.seqcache || CASE WHEN s.seqcycle THEN ' CYCLE' ELSE '' END
        -- The type's own greatest value is left out, so that it grows with the type.
        || CASE WHEN s.seqmax IN (32767, 2147483647, 9223372036854775807) THEN ''
          ELSE ' MAXVALUE ' || s.seqmax END,
      ''
    ) AS definition,
    CASE WHEN k.contype IN ('p', 'u') THEN i.tail ELSE '' END AS index,
    array_remove(coalesce(v.reloptions, ARRAY[]::text[]) || i.traits || ARRAY[
      CASE WHEN NOT k.convalidated THEN 'not valid' END, format_type(s.seqtypid, NULL),
      CASE WHEN s.seqrelid IS NOT NULL THEN (
        SELECT CASE attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END
        FROM pg_attribute WHERE (attrelid, attname) = ({table}, o.columns[1])
      ) END,
      CASE t.tgenabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS'
        WHEN 'R' THEN 'ENABLE REPLICA' END
    ], NULL) AS traits,
    -- Each argument ends in a zero byte.
    (SELECT array_agg(convert_from(decode(part[1], 'hex'), getdatabaseencoding()))
      FROM regexp_matches(encode(t.tgargs, 'hex'), '((?:(?!00)..)*)00', 'g') part) AS arguments,
    (SELECT description FROM pg_description e WHERE (e.classoid, e.objoid, e.objsubid)
      = (o.classid, o.objid, 0)) AS comment,
    CASE
      WHEN owner.relkind = 'p' AND (i.indexrelid IS NOT NULL OR k.contype = 'f')
        THEN 'is on a partitioned table'
      WHEN k.condeferrable AND k.contype <> 'f' THEN 'is deferrable'
      WHEN i.reltablespace <> 0 THEN 'has a tablespace of its own'
      WHEN c.relkind = 'S' AND c.relacl IS NOT NULL AND EXISTS (
        SELECT FROM pg_depend WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'i')
      ) THEN 'is an identity''s, and has grants of its own'
      WHEN NOT i.indisvalid THEN 'is invalid'
      ELSE ''
    END AS obstacle
  FROM objects o CROSS JOIN pg_identify_object(o.classid, o.objid, o.objsubid) named
  LEFT JOIN pg_rewrite r ON (o.classid, o.objid, '_RETURN') = (r.tableoid, r.oid, r.rulename)
  LEFT JOIN pg_class v ON v.oid = r.ev_class
  LEFT JOIN pg_class c ON (o.classid, o.objid) = (c.tableoid, c.oid)
  LEFT JOIN pg_constraint k ON (o.classid, o.objid) = (k.tableoid, k.oid)
  LEFT JOIN pg_trigger t ON (o.classid, o.objid) = (t.tableoid, t.oid)
  LEFT JOIN pg_policy y ON (o.classid, o.objid) = (y.tableoid, y.oid)
  LEFT JOIN pg_proc p ON (o.classid, o.objid) = (p.tableoid, p.oid)
  LEFT JOIN pg_attrdef f ON (o.classid, o.objid) = (f.tableoid, f.oid)
  LEFT JOIN pg_attribute g ON (g.attrelid, g.attnum) IN ((f.adrelid, f.adnum), (c.oid, o.objsubid))
    AND g.attgenerated <> ''
  LEFT JOIN pg_sequence s ON s.seqrelid = c.oid
  LEFT JOIN indexes i
    ON i.indexrelid = CASE WHEN k.contype IN ('p', 'u') THEN k.conindid ELSE c.oid END
  LEFT JOIN pg_class owner
    ON owner.oid = coalesce(v.oid, k.conrelid, i.indrelid, t.tgrelid, f.adrelid, y.polrelid, c.oid)
  LEFT JOIN pg_namespace n ON n.oid = coalesce(owner.relnamespace, p.pronamespace)
  WHERE named.type NOT IN ('type', 'toast table') AND t.tgisinternal IS NOT TRUE
), functions AS (
  SELECT p.*, p.oid IN (
    SELECT tgfoid FROM pg_trigger WHERE tgrelid IN (SELECT oid FROM family)
  ) AS is_trigger, pg_get_function_arguments(p.oid) || '; ' || p.prosrc AS source
  FROM ({functions}) p
), entries AS (
  SELECT to_jsonb(d) - ARRAY['classid', 'objid', 'objsubid'] AS entry FROM described d
  UNION ALL
  SELECT jsonb_build_object(
    'kind', 'function', 'name', proname, 'identity', identity, 'definition', source,
    'schema', (SELECT nspname FROM pg_namespace WHERE oid = pronamespace),
    'traits', CASE WHEN is_trigger THEN ARRAY['trigger'] END
  )
  FROM functions, own WHERE is_trigger OR strpos(lower(source), lower(own.relname)) > 0
)
SELECT json_build_object(
  'schema', nspname,
  'name', relname,
  'columns', ARRAY(
    SELECT json_build_object(
      'name', attname, 'type', format_type(atttypid, atttypmod),
      'collation', CASE WHEN attcollation = typcollation THEN '' ELSE attcollation::regcollation::text END,
      'is_required', attnotnull, 'is_generated', attgenerated <> '', 'is_inherited', attinhcount > 0,
      'has_grants', attacl IS NOT NULL
    )
    FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = own.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
  ),
  'dependents', ARRAY(
    SELECT jsonb_strip_nulls(entry) FROM entries
    ORDER BY entry ->> 'identity' COLLATE "C", entry::text COLLATE "C"
  ),
  'key', ARRAY(
    SELECT attname FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
    WHERE (conrelid, contype) = (own.oid, 'p') ORDER BY array_position(conkey, attnum)
  ),
  'has_heirs', relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = own.oid)
)
FROM own
