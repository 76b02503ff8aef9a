"""A small PostgreSQL schema with one of each thing that can depend on a column."""

from guards.core.urns import dataset_urn
from tests.support.metadata import dataset
from tests.support.postgres import run

LIBRARY = """
DO $$ BEGIN CREATE ROLE clerk; EXCEPTION WHEN duplicate_object THEN END $$;
CREATE TABLE authors (
  id serial PRIMARY KEY, name text NOT NULL, phone varchar(20) NOT NULL CHECK (phone <> ''),
  bio text, mentor int REFERENCES authors, joined date NOT NULL DEFAULT current_date,
  touched timestamptz NOT NULL DEFAULT '2020-01-01', "Pen Name" text COLLATE "C" UNIQUE
);
CREATE INDEX by_phone ON authors (lower(phone));
COMMENT ON COLUMN authors.id IS 'it''s the key';
COMMENT ON COLUMN authors.phone IS 'at home';
COMMENT ON INDEX by_phone IS 'for the desk';
GRANT SELECT (id, name) ON authors TO clerk;
CREATE TABLE books (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  author int NOT NULL REFERENCES authors ON UPDATE CASCADE,
  title text NOT NULL DEFAULT 'untitled', words tsvector, shelf text, place int, pages int,
  sheets int GENERATED ALWAYS AS (pages / 2) STORED, keeper text, price numeric(6, 2), code text,
  note text, UNIQUE (shelf, place)
);
CREATE INDEX by_title ON books (title) WHERE title <> 'untitled';
CREATE POLICY own ON books USING (keeper = current_user);
CREATE TABLE loans (book int, day date NOT NULL, fee int DEFAULT 0, note text, desk text)
  PARTITION BY RANGE (day);
CREATE TABLE old_loans PARTITION OF loans FOR VALUES FROM ('2000-01-01') TO ('2040-01-01');
ALTER TABLE old_loans ADD FOREIGN KEY (book) REFERENCES books;
CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
  AS $$ BEGIN NEW.touched := now(); RETURN NEW; END $$;
CREATE TRIGGER touch BEFORE UPDATE ON authors FOR EACH ROW EXECUTE FUNCTION touch();
CREATE TRIGGER words BEFORE INSERT OR UPDATE ON books FOR EACH ROW
  EXECUTE FUNCTION tsvector_update_trigger('words', 'pg_catalog.english', 'title');
CREATE FUNCTION worth(wanted int) RETURNS numeric LANGUAGE plpgsql AS $$ BEGIN
  -- The bio of authors is not read here.
  RETURN (SELECT sum(price) + count(l.note) FROM books b JOIN loans l ON l.book = b.id);
END $$;
CREATE VIEW phones WITH (security_barrier) AS SELECT id, name, phone FROM authors;
CREATE VIEW first_phones AS SELECT id, name FROM phones WHERE id < 100;
CREATE MATERIALIZED VIEW written AS
  SELECT a.id, count(*) AS books FROM authors a JOIN books b ON b.author = a.id GROUP BY a.id;
CREATE UNIQUE INDEX once_each ON written (id);
COMMENT ON COLUMN phones.id IS 'the author';
GRANT SELECT ON phones, written TO clerk;
GRANT SELECT (name) ON first_phones TO clerk;
INSERT INTO authors (name, phone) SELECT 'a' || n, n::text FROM generate_series(1, 60) n;
INSERT INTO books (author, title, price, code)
  SELECT 1 + n % 50, 't' || n, n / 4.0, (ARRAY['7', '007', 'secret-code'])[n]
  FROM generate_series(1, 80) n;
INSERT INTO loans (book, day) SELECT n, '2020-01-01' FROM generate_series(1, 30) n;
"""
_RELATIONS = """
SELECT current_database(), relname,
  (SELECT json_object_agg(attname, format_type(atttypid, atttypmod)
     || CASE WHEN attnotnull THEN ' NOT NULL' ELSE '' END ORDER BY attnum)
   FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped),
  coalesce(pg_get_viewdef(c.oid), ''),
  ARRAY(SELECT DISTINCT refobjid::regclass::text FROM pg_rewrite r JOIN pg_depend ON objid = r.oid
    WHERE ev_class = c.oid AND refclassid = c.tableoid AND refobjid <> c.oid),
  ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid
    AND attnum = ANY (indkey) WHERE indrelid = c.oid AND indisprimary)
FROM pg_class c WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p', 'v', 'm')
"""


def urn_in(address, table):
    [(database,)] = run(address, "SELECT current_database()")
    return dataset_urn("postgres", f"{database}.public.{table}")


def ingested(address):
    """Return about what DataHub's connector records: columns, primary keys and views."""
    proposals = []
    for database, name, columns, sql, inputs, key in run(address, _RELATIONS):
        own, *upstreams = (
            dataset_urn("postgres", f"{database}.public.{n}") for n in (name, *inputs)
        )
        proposals += dataset(own, columns, sql=sql, upstreams=upstreams, primary_key=key)
    return proposals
