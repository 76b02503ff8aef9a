"""Places where an asset's stored text names a column, and its resolved SQL does not explain it."""

import re
from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

from guards.core.snapshot import Asset, Sql
from guards.core.words import single_line
from guards.impact.reach import Reach, Reaches
from guards.sql.mentions import mentions
from guards.sql.procedures import is_template
from guards.sql.reads import SqlReads

_QUOTE_REACH: Final = 30
# What never closes is matched to the end, so that the rest is searched only once.
_TAG: Final = re.compile(r"(\{\{.*?(?:\}\}|\Z)|\{%.*?(?:%\}|\Z))", re.DOTALL)
_JINJA_COMMENT: Final = re.compile(r"\{#.*?(?:#\}|(?P<open>\Z))", re.DOTALL)
_SQL_COMMENT: Final = re.compile(r"(?P<open>'[^'\n]*')|--[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LINE_COMMENT: Final = re.compile(r"^[ \t]*(?:--|//|# ).*", re.MULTILINE)
_RELATION: Final = re.compile(r"\b(?:ref|source)\s*\([^()]*\)")
_STRING: Final = re.compile(r"""('[^']*'|"[^"]*")""")


class Passage(NamedTuple):
    place: str
    text: str
    is_unseen_sql: bool = False
    """A branch that compiling left out. It reads a column anew, whatever else reads it too."""


class HeldTexts:
    def __init__(self, table: Asset, resolved: Mapping[str, SqlReads], reaches: Reaches) -> None:
        """`resolved` has what each of the asset's statements reads, by its text."""
        self._resolved, self._passages = resolved, list(_passages(table))
        self._read = {ref for reads in resolved.values() for ref in reads.columns}
        edges = (edge for edge in table.edges if edge.source in reaches)
        self._read |= {(reaches[e.source].table.urn, e.source_column.lower()) for e in edges}

    def stray_mention(self, source: Reach, *, is_resolved: bool) -> str:
        """Quote an unexplained use of a name that is affected in an input, or that it gains.

        `is_resolved` says that the SQL names this input, so a name bound elsewhere is explained.
        """
        gained = set(source.layout).difference(c.name.lower() for c in source.table.columns)
        for column in sorted(gained.union(map(str.lower, source.columns))):
            name = column.rpartition(".")[2]
            suspects = [
                Passage("its SQL", text)
                for text, reads in self._resolved.items()
                if name in reads.strays
                or (not is_resolved and name in map(str.lower, reads.spellings))
            ]
            # Text beside a known read of the column is taken to describe that read.
            is_read = (source.table.urn, column) in self._read
            suspects += (each for each in self._passages if each.is_unseen_sql or not is_read)
            for place, text, _ in suspects:
                if quote := _quoted(text, name):
                    return f"{place} names {name} in a way that is not explained: `{quote}`"
        return ""


def _passages(table: Asset) -> Iterator[Passage]:
    """Yield all the text that is held for an asset and that the resolver is not given."""
    for sql in table.sql:
        yield from _template_passages(sql, table)
    for stored in table.texts:
        yield Passage(stored.place, _LINE_COMMENT.sub("", _without(_JINJA_COMMENT, stored.text)))


def _quoted(text: str, name: str) -> str:
    """Return the first mention of a name with the words around it, or "" if there is none."""
    for found in mentions(text, name)[:1]:
        before = text[max(0, found.start() - _QUOTE_REACH) : found.start()].rpartition("\n")[2]
        after = text[found.end() : found.end() + _QUOTE_REACH].partition("\n")[0]
        return single_line(f"{before}{found[0]}{after}").replace("`", "'").strip()
    return ""


def _template_passages(sql: Sql, table: Asset) -> Iterator[Passage]:
    """The compiled form lacks `unique_key`, hooks and, on a full build, the incremental filter."""
    source = sql.template or sql.text
    if not is_template(source):
        return
    compiled = " ".join(_without(_SQL_COMMENT, sql.text).split())
    for index, piece in enumerate(_TAG.split(_without(_JINJA_COMMENT, source))):
        if index % 2:
            strings = _STRING.findall(_RELATION.sub("", piece))
            if "config" in piece and "hook" not in piece:  # Settings name the model's own columns.
                strings = [each for each in strings if not table.column(each[1:-1])]
            yield Passage("its dbt source", " ".join(strings))
        elif (
            sql.template
            and " ".join((code := _without(_SQL_COMMENT, piece)).split()) not in compiled
        ):
            yield Passage("its dbt source", code, is_unseen_sql=True)


def _without(comment: re.Pattern[str], text: str) -> str:
    return comment.sub(lambda found: " " if found["open"] is None else found[0], text)
