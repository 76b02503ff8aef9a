"""Words that may name a column and that binding does not account for.

The parser drops some arguments and turns others into keywords, so the text is checked against it.
"""

import re
from collections.abc import Sequence
from typing import Final

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect
from sqlglot.tokenizer_core import Token, TokenType

from guards.sql.dialects import facts_of
from guards.sql.parsing import is_named, shared_tokens

_WORD: Final = re.compile(r"[\w$]+")
_PLAIN: Final = (TokenType.VAR, TokenType.IDENTIFIER)
_DATE_UNITS: Final = frozenset(
    {*Dialect.DATE_PART_MAPPING, *Dialect.DATE_PART_MAPPING.values(), "ISOWEEK", "ISOYEAR", "DATE"}
)
_QUERY_IN_TEXT: Final = re.compile(r"\bselect\b.*\bfrom\b", re.IGNORECASE | re.DOTALL)
_RUN_COMMENT: Final = re.compile(r"/\*M?!(.*?)(?:\*/|\Z)", re.DOTALL)
"""MySQL and MariaDB run what stands in such a comment."""


def lost_words(sql: str, dialect: str, statements: Sequence[exp.Expr]) -> frozenset[str]:
    """Return each word that is no name in the trees and no grammar."""
    placed, keywords, keys = set(), set(), set()
    lost = set(_WORD.findall(" ".join(_RUN_COMMENT.findall(sql)).lower()))
    for node in (node for statement in statements for node in statement.walk()):
        if isinstance(node, exp.Identifier):
            placed.add(node.meta.get("start"))
        elif isinstance(node, exp.Var):
            keywords.update(node.name.lower().split())
        elif isinstance(node, exp.JSONPathKey):
            keys.add(node.name.lower())
        elif isinstance(node, exp.Literal) and _is_run_as_sql(node):
            lost.update(_WORD.findall(node.name.lower()))
        elif isinstance(node, exp.Dot) and _may_be_of_a_row_type(node.this):
            lost.add(node.name.lower())
    edge = Token(TokenType.SEMICOLON, ";")
    tokens = [edge, *shared_tokens(sql, dialect), edge]
    has_units = facts_of(dialect).has_bare_date_units
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.start in placed or not _is_name(token):
            continue
        word = token.text.lower()
        is_keyword = token.token_type not in _PLAIN or word in keywords
        is_unit = has_units and token.text.upper() in _DATE_UNITS
        is_key = word in keys and before.text in (":", ".")
        is_label = after.text in ("(", "=>", ":=") or before.text in ("::", "@")
        in_phrase = is_keyword and (_is_term(before) or _is_term(after) or before.text == ")")
        if not (is_unit or is_key or is_label or in_phrase):
            lost.add(word)
    return frozenset(lost)


def mentions(text: str, name: str) -> list[re.Match[str]]:
    """Find a name as a whole word, wherever it stands."""
    return list(re.finditer(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE))


def _is_name(token: Token) -> bool:
    kind = token.token_type
    is_literal = kind is TokenType.NUMBER or kind.name.endswith("STRING")
    return kind is TokenType.IDENTIFIER or (not is_literal and bool(_WORD.fullmatch(token.text)))


def _is_term(token: Token) -> bool:
    """A word or a literal, beside which a keyword is grammar: `AS DATE`, `1 DAY`, `YEAR FROM`."""
    return token.token_type is TokenType.STRING or bool(_WORD.match(token.text))


def _may_be_of_a_row_type(value: exp.Expr) -> bool:
    """In PostgreSQL a table is a type too, as in `(json_populate_record(null::t, doc)).amount`."""
    return any(each.this is exp.DType.USERDEFINED for each in value.find_all(exp.DataType))


def _is_run_as_sql(text: exp.Literal) -> bool:
    """As in `dblink('…')` or `OPENQUERY(server, '…')`."""
    holder = text.find_ancestor(exp.Table, exp.Select)
    in_function = isinstance(holder, exp.Table) and not is_named(holder)
    return in_function and bool(_QUERY_IN_TEXT.search(text.name[:10_000]))
