"""A view's new SQL, as the statement that replaces that view."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from guards.sql.dialects import facts_of
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.statement import Edit, Source, parse_statement


def replacing_view(source: Source, relation: str) -> Source:
    """Catalogs hold a view's query, or the statement that first created it."""
    facts = facts_of(source.dialect)
    tree = parse_statement(source).tree
    text = source.text.strip().removesuffix(";")
    if isinstance(tree, exp.Query):
        text = f"{facts.replace_view} VIEW {relation} AS\n{text}"
    elif not (isinstance(tree, exp.Create) and tree.kind == "VIEW"):
        raise UnresolvedSqlError("does not create a view")
    elif not tree.args.get("replace"):
        text = re.sub(r"\bcreate\b", facts.replace_view, text, count=1, flags=re.IGNORECASE)
        text = re.sub(r"(?<=view)\s+if\s+not\s+exists\b", "", text, count=1, flags=re.IGNORECASE)
    replacing = Source(f"{text}\n", source.dialect)
    return _keeping_grants(replacing, relation) if facts.has_copy_grants else replacing


def _keeping_grants(source: Source, relation: str) -> Source:
    """Snowflake records the bare name, and replaces a view with one that nobody may read."""
    statement = parse_statement(source)
    view = statement.tree.this.find(exp.Table)
    edits = [Edit(*statement.span(view.parts[0], view.parts[-1]), relation)]
    if not statement.tree.find(exp.CopyGrantsProperty):
        tokens = sqlglot.tokenize(source.text, source.dialect)
        start = next(token.start for token in tokens if token.token_type is TokenType.ALIAS)
        edits.append(Edit(start, start, "COPY GRANTS "))
    return Source(source.edited(edits), source.dialect)
