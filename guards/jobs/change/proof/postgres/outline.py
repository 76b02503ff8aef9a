"""A database's schema as lines of text, so that two moments can be compared."""

from typing import Final

from guards.probes import Executor

Outline = dict[str, str]
"""Each object's definition, by its kind and name."""

# A view's text may gain or lose a cast and mean the same, so its rows are compared instead.
_OUTLINE: Final = """
WITH own AS (
  SELECT c.*, c.oid::regclass::text AS title FROM pg_class c
  JOIN pg_namespace n ON n.oid = relnamespace
  WHERE nspname !~ '^(pg_|information_schema$)' AND relname !~ '_before_drop'
)
SELECT 'the column ' || title || '.' || attname, concat_ws(' ',
    format_type(atttypid, atttypmod), attcollation, attidentity, attacl,
    CASE WHEN attnotnull THEN 'NOT NULL' END, col_description(attrelid, attnum))
  FROM own JOIN pg_attribute ON attrelid = own.oid
  WHERE relkind IN ('r', 'p', 'v', 'm') AND attnum > 0 AND NOT attisdropped
UNION ALL SELECT 'the default of ' || title || '.' || attname, pg_get_expr(adbin, adrelid)
  FROM own JOIN pg_attrdef ON adrelid = own.oid
  JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
UNION ALL SELECT 'the NOT NULL of ' || title || '.' || attname, ''
  FROM own JOIN pg_attribute ON attrelid = own.oid
  WHERE relkind IN ('r', 'p') AND attnum > 0 AND attnotnull
UNION ALL SELECT 'the constraint ' || conname || ' of ' || title,
    concat_ws(' ', pg_get_constraintdef(k.oid), obj_description(k.oid, 'pg_constraint'))
  FROM own JOIN pg_constraint k ON conrelid = own.oid WHERE contype <> 'n' AND conparentid = 0
UNION ALL SELECT 'the index ' || title, concat_ws(' ', pg_get_indexdef(indexrelid), indisvalid,
    indisclustered, indisreplident, obj_description(indexrelid, 'pg_class'))
  FROM own JOIN pg_index ON indexrelid = own.oid
UNION ALL SELECT 'the trigger ' || tgname || ' of ' || title,
    concat_ws(' ', pg_get_triggerdef(t.oid), tgenabled)
  FROM own JOIN pg_trigger t ON tgrelid = own.oid WHERE NOT tgisinternal
UNION ALL SELECT 'the view ' || title, concat_ws(' ', relkind, reloptions, relowner::regrole,
    relispopulated, obj_description(oid, 'pg_class'), ARRAY(
      SELECT a::text FROM unnest(coalesce(relacl, acldefault('r', relowner))) a ORDER BY 1
    ))
  FROM own WHERE relkind IN ('v', 'm')
UNION ALL SELECT 'the sequence ' || title, concat_ws(' ', seqtypid::regtype, seqincrement, seqmax, (
    SELECT pg_describe_object(refclassid, refobjid, refobjsubid) FROM pg_depend
    WHERE (classid, objid) = ('pg_class'::regclass, own.oid) AND refobjsubid > 0
  ))
  FROM own JOIN pg_sequence ON seqrelid = own.oid
UNION ALL SELECT 'the function ' || oid::regprocedure, ''
  FROM pg_proc WHERE proname ~ '^warrant_' AND prokind = 'f'
"""


def outline_of(executor: Executor) -> Outline:
    return dict(executor.execute(_OUTLINE))


def differences(before: Outline, after: Outline) -> list[str]:
    lost = [f"{name} is gone" for name in before if name not in after]
    left = [f"{name} is left over" for name in after if name not in before]
    other = [f"{name} differs" for name in before if after.get(name, before[name]) != before[name]]
    return [*sorted(lost), *sorted(other), *sorted(left)]
