"""Whether a trigger or a function names a column. PostgreSQL records no such dependency.

A body is read as words, since it may be in any language and may build its SQL from strings.
"""

import re
from typing import Final

from guards.core.dependents import Dependent

# A string is matched so that the marks of a comment within it stay.
_COMMENT: Final = re.compile(r"('[^']*')|--[^\n]*|/\*.*?\*/", re.DOTALL)
_NAME: Final = r'(?:"[^"]+"|\w+)'
_SOURCE: Final = re.compile(
    rf"(?<!distinct )\b(?:from|join|update|insert\s+into)\s+(?:{_NAME}\.)?({_NAME})"
    rf"(?=(?:\s+as)?(?:\s+({_NAME}))?)"
)
_VERBS: Final = re.compile(r"\b(?:from|update|into)\b")


def names_column(routine: Dependent, table: str, column: str) -> bool:
    """A word counts unless its statement shows that it is another table's."""
    if routine.kind == "trigger":
        return column in routine.arguments
    if routine.kind != "function":
        return False
    body, table = _without_comments(routine), table.lower()
    if not (_has_word(body, table) or "trigger" in routine.traits):
        return False
    use = re.compile(rf'(?:({_NAME})\)?\s*\.\s*)?"?{_word(column.lower())}"?(?!\s*\.\w)')
    for statement in body.split(";"):
        others = _other_tables(statement, table)
        for qualifier in use.findall(statement):
            if qualifier:
                is_ours = qualifier.strip('"') not in others
            else:
                # With no table in sight, it may be a key of `to_jsonb(NEW)`.
                is_key = "trigger" in routine.traits and f"'{column.lower()}'" in statement
                is_ours = _has_word(statement, table) or (is_key and not _VERBS.search(statement))
            if is_ours:
                return True
    return False


def names_table(routine: Dependent, table: str) -> bool:
    return routine.kind == "function" and _has_word(_without_comments(routine), table.lower())


def inserts_by_position(routine: Dependent, table: str) -> bool:
    """Such a statement breaks, or fills the wrong columns, once one is gone."""
    insert = rf'\binsert\s+into\s+(?:{_NAME}\.)?"?{_word(table.lower())}"?\s+(?:values|select)\b'
    return routine.kind == "function" and bool(re.search(insert, _without_comments(routine)))


def _other_tables(statement: str, table: str) -> set[str]:
    """Return the names and aliases that stand for nothing but another table."""
    derived = re.findall(rf"({_NAME})\s+as\s+(?:\w+\s+)*\(", statement)
    may_hold_ours = {table, "new", "old", *(name.strip('"') for name in derived)}
    ours: set[str] = set()
    others: set[str] = set()
    for name, alias in _SOURCE.findall(statement):
        names = {name.strip('"'), alias.strip('"')}
        (ours if name.strip('"') in may_hold_ours else others).update(names)
    return others - ours


def _without_comments(routine: Dependent) -> str:
    return _COMMENT.sub(lambda found: found[1] or " ", routine.definition.lower())


def _word(name: str) -> str:
    return rf"(?<!\w){re.escape(name)}(?!\w)"


def _has_word(text: str, name: str) -> bool:
    return bool(re.search(_word(name), text))
