"""The parts that every script is made of: its opening, transactions, and reasons to stop."""

import re
from collections.abc import Iterable, Sequence
from textwrap import indent, wrap
from typing import Final

from guards.core.canonical import sha256
from guards.probes.sandbox import identifier, literal
from guards.sql.postgres_values import dollar_quoted
from guards.sql.spelling import sql_name

_LONGEST_NAME: Final = 63
_RESERVED: Final = (
    "authorization binary collation concurrently current_catalog current_role current_schema "
    "current_user freeze isnull notnull outer overlaps session_user similar system_user "
    "tablesample user verbose"
)
_OPENING: Final = """\
\\set ON_ERROR_STOP on
SET client_encoding = 'UTF8';
SET client_min_messages = warning;
SET standard_conforming_strings = on;
SET row_security = off;"""
# Shorter than the second after which PostgreSQL ends one side of a deadlock.
QUICK: Final = "SET lock_timeout = '500ms';\nSET statement_timeout = '1min';"
PATIENT: Final = """\
-- The next steps may be long, and block neither readers nor writers.
SET lock_timeout = '10min';
SET statement_timeout = '12h';"""
_LOCK: Final = "pg_temp.warrant_lock"
_RETRIED: Final = """\
FOR attempt IN 1..20 LOOP
  BEGIN
{statements}
    EXIT;
  EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    IF attempt = 20 THEN RAISE; END IF;
    PERFORM pg_sleep(0.5);
  END;
END LOOP;"""
_TOKEN: Final = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|[\w$]+""")


def name(text: str) -> str:
    return identifier(text) if text in _RESERVED.split() else sql_name(text, "postgres")


def short(text: str) -> str:
    """PostgreSQL cuts a longer name off, which could make two of them one."""
    if len(text.encode()) <= _LONGEST_NAME:
        return text
    start = text.encode()[: _LONGEST_NAME - 9].decode(errors="ignore")
    return f"{start}_{sha256(text.encode())[:8]}"


def script(purpose: str, *parts: str) -> str:
    procedure = _lock_procedure() if any(_LOCK in part for part in parts) else ""
    opening = [note(purpose), f"{_OPENING}\n{QUICK}", procedure]
    return "\n\n".join(filter(None, [*opening, *parts])) + "\n"


def note(text: str) -> str:
    """The text holds names only as `in_comment` gives them."""
    return "\n".join(f"-- {line}" for line in wrap(text, 96))


def transaction(*statements: str) -> str:
    if not any(statements):
        return ""
    return "\n".join(["BEGIN;", *filter(None, statements), "COMMIT;"])


def block(body: str, declarations: str = "") -> str:
    declared = f"DECLARE\n{indent(declarations, '  ')}\n" if declarations else ""
    code = f"{declared}BEGIN\n{indent(body, '  ')}\nEND"
    return f"DO {dollar_quoted(code)};"


def stop_if(condition: str, message: str, *, when: str = "") -> str:
    """The condition is not even planned unless `when` holds, so it may name a missing column."""
    body = f"IF {condition} THEN\n  RAISE USING MESSAGE = {literal(message)};\nEND IF;"
    return block(f"IF {when} THEN\n{indent(body, '  ')}\nEND IF;" if when else body)


def stop_for(objects: str, message: str, allowed: Iterable[str]) -> str:
    """`objects` is a query with the column `identity`. The message is followed by those found."""
    listing = "".join(f"\n  {literal(each)}," for each in sorted(set(allowed))).rstrip(",")
    body = (
        f"SELECT string_agg(DISTINCT identity, ', ') INTO others FROM (\n{indent(objects, '  ')}\n"
        ") found WHERE identity <> ALL (allowed);\n"
        "IF others IS NOT NULL THEN\n"
        f"  RAISE USING MESSAGE = {literal(f'{message}: ')} || others;\nEND IF;"
    )
    return block(body, f"allowed text[] := ARRAY[{listing}]::text[];\nothers text;")


def retried(statements: str) -> str:
    return _RETRIED.format(statements=indent(statements, "    "))


def lock(tables: Sequence[str], mode: str = "") -> str:
    return f"CALL {_LOCK}({literal(', '.join(dict.fromkeys(tables)) + mode)});"


def _lock_procedure() -> str:
    loop = indent(retried("EXECUTE 'LOCK TABLE ' || tables;"), "  ")
    body = dollar_quoted(f"BEGIN\n{loop}\nEND")
    return (
        "-- Writers queue behind a waiting lock, so each is asked for briefly and often.\n"
        f"CREATE OR REPLACE PROCEDURE {_LOCK}(tables text) LANGUAGE plpgsql AS {body};"
    )


def own_object(rule: str, statement: str) -> str:
    """Squawk cannot know that no client uses what the scripts made for their own ends."""
    return f"-- squawk-ignore {rule}\n{statement}"


def with_column(definition: str, old: str, new: str) -> str:
    """Return an index or a constraint, as PostgreSQL prints it, on another column."""

    def replaced(token: re.Match[str]) -> str:
        before, after = definition[: token.start()], definition[token.end() :]
        is_other = before.endswith(("::", ".", "USING ", "COLLATE ")) or after[:1] in ("(", ".")
        is_old = token[0] == identifier(old) or (token[0] == old and old == old.lower())
        return name(new) if is_old and not is_other else token[0]

    return _TOKEN.sub(replaced, definition)
