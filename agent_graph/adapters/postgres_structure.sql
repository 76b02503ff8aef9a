-- One JSON value for each table in `wanted`, in the shape of guards.core.structure.StoredTable.
WITH RECURSIVE wanted AS (
  SELECT c.oid, n.nspname, c.relname
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE c.relkind IN ('r', 'p') AND lower(n.nspname || '.' || c.relname) IN ({names})
), family AS (
  SELECT oid AS root, oid AS member FROM wanted
  UNION SELECT oid, relid FROM wanted, pg_partition_tree(oid)
), layers AS (
  -- From a column's type down through its domains and arrays.
  SELECT a.attrelid, a.attnum, a.attname, a.atttypid AS type, a.atttypmod AS size, 0 AS arrays
  FROM pg_attribute a JOIN wanted ON wanted.oid = a.attrelid
  WHERE a.attnum > 0 AND NOT a.attisdropped
  UNION ALL
  SELECT attrelid, attnum, attname,
    CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.typelem END,
    CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE size END,
    arrays + (t.typtype <> 'd')::int
  FROM layers JOIN pg_type t ON t.oid = type
  WHERE t.typtype = 'd' OR t.typcategory = 'A'
), columns AS (
  SELECT l.attrelid, l.attnum, json_build_object(
    'name', l.attname,
    'type', CASE WHEN t.typtype = 'e' THEN 'text' ELSE format_type(l.type, l.size) END
      || repeat('[]', l.arrays),
    'nullable', NOT a.attnotnull AND NOT EXISTS (
      SELECT FROM layers o JOIN pg_type d ON d.oid = o.type
      WHERE (o.attrelid, o.attnum, o.arrays) = (l.attrelid, l.attnum, 0) AND d.typnotnull
    ),
    'values', ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder),
    'is_generated', a.attgenerated <> ''
  ) AS entry
  FROM layers l JOIN pg_type t ON t.oid = l.type JOIN pg_attribute a USING (attrelid, attnum)
  WHERE t.typtype <> 'd' AND t.typcategory <> 'A'
), keys AS (
  SELECT root, NOT i.indisprimary AS is_further, c.relname, json_build_object(
    'name', c.relname,
    'columns', ARRAY(
      SELECT attname FROM pg_attribute
      WHERE attrelid = member AND (
        attnum = ANY (i.indkey[0:i.indnkeyatts - 1])
        OR i.indexprs::text LIKE '%:varattno ' || attnum || ' %'
      )
      ORDER BY array_position(i.indkey::int2[], attnum), attnum
    ),
    'where', coalesce(pg_get_expr(i.indpred, member), ''),
    'is_plain', i.indexprs IS NULL AND NOT i.indisexclusion
      AND NOT coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::bool, false)
  ) AS entry
  FROM family JOIN pg_index i ON i.indrelid = member JOIN pg_class c ON c.oid = i.indexrelid
  WHERE (i.indisunique OR i.indisexclusion) AND (member = root OR NOT c.relispartition)
), checks AS (
  SELECT root, conname::text AS name, pg_get_expr(conbin, member) AS sql, '' AS value
  FROM family JOIN pg_constraint ON conrelid = member WHERE contype = 'c'
  UNION
  -- A domain under an array binds each element, which `VALUE` alone does not say.
  SELECT attrelid, conname::text, pg_get_expr(conbin, 0), CASE WHEN arrays = 0 THEN attname ELSE '' END
  FROM layers JOIN pg_constraint ON contypid = type WHERE contype = 'c'
  UNION
  SELECT oid, 'partition bounds', coalesce(
    string_agg(
      '(' || coalesce(pg_get_partition_constraintdef(relid), 'true') || ')', ' OR '
      ORDER BY pg_get_partition_constraintdef(relid) COLLATE "C"
    ) FILTER (WHERE isleaf), 'false'
  ), ''
  FROM wanted, pg_partition_tree(oid)
  GROUP BY oid
  -- With one level of partitions, a default one takes any row.
  HAVING max(level) > 1 OR NOT EXISTS (
    SELECT FROM pg_partitioned_table WHERE partrelid = oid AND partdefid <> 0
  ) OR pg_partition_root(oid) <> oid
), foreign_keys AS (
  SELECT DISTINCT root, jsonb_build_object(
    'columns', ARRAY(
      SELECT attname FROM pg_attribute WHERE attrelid = member AND attnum = ANY (conkey)
      ORDER BY array_position(conkey, attnum)
    ),
    'parent', ARRAY[n.nspname, c.relname],
    'parent_columns', ARRAY(
      SELECT attname FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY (confkey)
      ORDER BY array_position(confkey, attnum)
    )
  ) AS entry
  FROM family JOIN pg_constraint k ON conrelid = member
  JOIN pg_class c ON c.oid = confrelid JOIN pg_namespace n ON n.oid = c.relnamespace
  -- A key to a partitioned table is repeated for each of that table's partitions.
  WHERE contype = 'f' AND NOT (c.relispartition AND conparentid <> 0)
)
SELECT json_build_object(
  'schema', nspname,
  'name', relname,
  'columns', ARRAY(SELECT entry FROM columns WHERE attrelid = w.oid ORDER BY attnum),
  'keys', ARRAY(SELECT entry FROM keys WHERE root = w.oid ORDER BY is_further, keys.relname),
  'checks', ARRAY(
    SELECT json_build_object('name', name, 'sql', sql, 'value', value)
    FROM checks WHERE root = w.oid ORDER BY name COLLATE "C", value COLLATE "C", sql COLLATE "C"
  ),
  'references', ARRAY(
    SELECT entry FROM foreign_keys WHERE root = w.oid ORDER BY entry::text COLLATE "C"
  ),
  'partition_of', ARRAY(
    SELECT json_build_array(n.nspname, c.relname)
    FROM pg_partition_ancestors(w.oid) JOIN pg_class c ON c.oid = relid
    JOIN pg_namespace n ON n.oid = c.relnamespace WHERE relid <> w.oid
  )
)
FROM wanted w ORDER BY nspname, relname
