"""Names and prose, spelt so that SQL and Jinja take them as text."""

import json
import re
from functools import cache
from typing import Final

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, NormalizationStrategy

from guards.core.words import CONTROL, single_line
from guards.sql.column_types import parse_type
from guards.sql.dialects import facts_of

_PLAIN_NAME: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_PLAIN_TYPE: Final = re.compile(r"[A-Za-z][\w ]*(\(\d+(, ?\d+)?\))?", re.ASCII)
# SQLAlchemy prints `VARCHAR(length=50)` and `TEXT()`.
_PRINTED_SIZE: Final = re.compile(r"\b(?:length|precision|scale|display_width)=|\(\)")
_JINJA_MARK: Final = re.compile(r"[{}%]")
# sqlglot lists reserved words for only some dialects. Quoting a word needlessly does no harm.
_ALSO_RESERVED: Final = (
    "between by connect cross current delete drop exists full grant ilike increment index inner "
    "insert is join key left level like minus natural number of qualify regexp right rlike row "
    "rows sample set size start trigger update values view"
)


def sql_name(name: str, dialect: str) -> str:
    """Quote only where it is needed, as a person would."""
    folding = Dialect.get_or_raise(dialect).normalization_strategy if dialect else None
    if _PLAIN_NAME.fullmatch(name):
        # Catalogs record Snowflake's and Oracle's upper-case names in lower case.
        is_upper = folding is NormalizationStrategy.UPPERCASE and name in (
            name.lower(),
            name.upper(),
        )
        folds = folding in (NormalizationStrategy.UPPERCASE, NormalizationStrategy.LOWERCASE)
        is_lower = folding is NormalizationStrategy.LOWERCASE and name == name.lower()
        if name.lower() not in _reserved(dialect) and (is_upper or is_lower or not folds):
            return name
        name = name.upper() if is_upper else name
    return exp.to_identifier(name, quoted=True).sql(dialect)


def is_spellable(name: str, dialect: str) -> bool:
    """Where a backslash escapes the closing quote, doubling the quote is not enough."""
    escapes = facts_of(dialect).backslash_escapes_names and re.search(r'[\\`"]', name)
    return bool(name) and not escapes and not CONTROL.search(name)


def sql_text(text: str, dialect: str) -> str:
    return exp.Literal.string(single_line(text)).sql(dialect)


def sql_type(native_type: str, dialect: str) -> str:
    """Return "" for text that is no type. Only what sqlglot has parsed is ever written."""
    written = _PRINTED_SIZE.sub("", native_type).strip()
    parsed = parse_type(written, dialect)
    if parsed is None or parsed.is_type(exp.DataType.Type.NULL):
        return ""
    return written if _PLAIN_TYPE.fullmatch(written) else parsed.sql(dialect, comments=False)


def cast_type(column_type: str, dialect: str) -> str:
    """MySQL casts to fewer types than it stores."""
    if not facts_of(dialect).casts_to_fewer_types:
        return column_type
    if column_type.lower().startswith(("enum", "set")):
        return "CHAR"
    cast = exp.cast("x", column_type, dialect=dialect).sql(dialect)
    found = re.fullmatch(r"CAST\(x AS (.*)\)", cast)
    return found[1] if found else "DATETIME"


def in_comment(text: str) -> str:
    """For a comment in SQL or Jinja, which nothing in the text can end."""
    return re.sub(r"[^\w .,:()-]", "?", single_line(text))


def in_jinja(text: str) -> str:
    """Return template source that renders as this text."""
    return f"{{{{ {jinja_string(text)} }}}}" if re.search(r"\{([{%#]|$)", text) else text


def by_target(warehouse: str, duckdb: str) -> str:
    """Return template source for something that DuckDB spells in its own way."""
    if warehouse == duckdb:
        return in_jinja(warehouse)
    choices = jinja_string(warehouse), jinja_string(duckdb)
    return f'{{{{ {choices[0]} if target.type != "duckdb" else {choices[1]} }}}}'


def jinja_string(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    return _JINJA_MARK.sub(lambda mark: f"\\u{ord(mark[0]):04x}", quoted)


@cache
def _reserved(dialect: str) -> frozenset[str]:
    generators = (Dialect.get_or_raise(name).generator_class for name in (dialect, "duckdb"))
    words = (word for generator in generators for word in generator.RESERVED_KEYWORDS)
    return frozenset(word.removesuffix("_p") for word in (*words, *_ALSO_RESERVED.split()))
