"""The column that a goal names in a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from agent_graph.planner.draft import Asking, UnclearError
from agent_graph.planner.grounding.column_names import (
    columns_containing,
    fitting_columns,
    near_columns,
)
from agent_graph.planner.grounding.subject import NOWHERE, Span, Subject
from agent_graph.planner.grounding.table_names import leaf
from agent_graph.planner.grounding.tables import LogicalTable, label_of
from guards.core.errors import InputError
from guards.core.words import listed

_MAX_LISTED: Final = 40


@dataclass(frozen=True, slots=True)
class ColumnMention:
    span: Span
    names: tuple[str, ...]


def column_mentions(subject: Subject, table: LogicalTable) -> list[ColumnMention]:
    """Return the free phrases that name columns. Those in the request itself come first."""
    columns, name = table.columns, leaf(table.urn)
    found: list[ColumnMention] = []
    for span in subject.spans():
        if any(span.overlaps(other.span) for other in found):
            continue
        text, literal = subject.text(span), subject.is_literal(span) and len(span) == 1
        if names := fitting_columns(text, columns, name, literal=literal):
            found.append(ColumnMention(span, tuple(names)))
    if given := [m for m in found if subject.words[m.span.start].role == "column"]:
        return given
    # A column may be called `data` or `version`, but only when nothing else could be meant.
    named = [m for m in found if any(map(subject.is_content, m.span)) or subject.is_column(m.span)]
    found = named or ([] if subject.phrases() else found)
    return sorted(found, key=lambda mention: (subject.is_aside(mention.span), mention.span))


def required_column(subject: Subject, table: LogicalTable, carried: str | None) -> str:
    """Claim the one column that a change is about. `carried` is the conversation's last one."""
    if not table.columns:
        message = f"`{label_of(table.urn)}` has no schema in the catalog: ingest it, then try again"
        raise InputError(message, code="no_schema")
    mentions = column_mentions(subject, table)
    phrases = [span for span in subject.phrases() if not subject.is_aside(span)]
    # A name that is only part of what was typed, as in "billing email", is not what was meant.
    whole = [m for m in mentions if not any(_sticks_out(p, m.span) for p in phrases)]
    wanted = [m for m in whole if not subject.is_aside(m.span)] or ([] if phrases else whole)
    if len({mention.names for mention in wanted}) > 1:
        names = [name for mention in wanted for name in mention.names]
        asking = wanted[0].span.asking("column", [mention.span for mention in wanted])
        message = "That names more than one column, and I judge one at a time. Which comes first?"
        raise UnclearError(asking, message, list(dict.fromkeys(names)))
    if wanted:
        for mention in wanted:
            subject.claim(mention.span)
        return _only(wanted[0])
    if unknown := phrases or [span for span in subject.phrases() if subject.is_literal(span)]:
        raise unknown_column(subject, unknown[0], table)
    if carried:
        names = fitting_columns(carried, table.columns, "", literal=True)
        if len(names) == 1:
            return names[0]
        raise _no_such(carried, NOWHERE.asking("column"), table)
    message = f"I judge changes to one column, not to a table. Which of `{leaf(table.urn)}`?"
    raise UnclearError(NOWHERE.asking("column"), message, table.columns[:_MAX_LISTED])


def optional_column(subject: Subject, table: LogicalTable, *, loose_words: bool) -> str | None:
    """Claim the column that a question or an incident is about, if it names one.

    With `loose_words`, words that fit no column are taken for description and let be.
    """
    mentions = column_mentions(subject, table)
    mentions = [m for m in mentions if any(map(subject.is_content, m.span))] or [
        m for m in mentions if subject.is_column(m.span)
    ]
    names = tuple(dict.fromkeys(name for mention in mentions for name in mention.names))
    if mentions:
        for mention in mentions:
            subject.claim(mention.span)
        return _only(ColumnMention(mentions[0].span, names), [m.span for m in mentions])
    for span in subject.phrases():
        text = subject.text(span)
        if subject.is_literal(span) or subject.is_column(span):
            raise unknown_column(subject, span, table)
        if names := tuple(columns_containing(text, table.columns)):
            subject.claim(span)
            return _only(ColumnMention(span, names))
        if not loose_words or near_columns(text, table.columns):
            raise unknown_column(subject, span, table)
    return None


def unknown_column(subject: Subject, span: Span, table: LogicalTable) -> UnclearError:
    return _no_such(subject.text(span), span.asking("column"), table)


def having_column_first(subject: Subject, tables: Sequence[LogicalTable]) -> list[LogicalTable]:
    return sorted(tables, key=lambda table: not column_mentions(subject, table))


def _no_such(name: str, asking: Asking, table: LogicalTable) -> UnclearError:
    near = near_columns(name, table.columns)
    nearest = f" The nearest: {listed([f'`{column}`' for column in near])}." if near else ""
    message = f"`{label_of(table.urn)}` has no column `{name}`.{nearest} Which do you mean?"
    return UnclearError(asking, message, near or table.columns[:_MAX_LISTED])


def _only(mention: ColumnMention, rivals: Sequence[Span] = ()) -> str:
    if len(mention.names) > 1:
        message = f"That fits {len(mention.names)} columns. Which one do you mean?"
        raise UnclearError(mention.span.asking("column", rivals), message, mention.names)
    return mention.names[0]


def _sticks_out(phrase: Span, name: Span) -> bool:
    return phrase.overlaps(name) and (phrase.start < name.start or phrase.end > name.end)
