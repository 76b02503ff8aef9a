"""Where a goal names tables, and what it says about their platform and namespace."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent_graph.planner.draft import Word
from agent_graph.planner.grounding.subject import BARE, INSIDE, MARKED, Span, Subject
from agent_graph.planner.grounding.table_names import (
    TableNames,
    leaf,
    platform_named,
    segments,
    split_platform,
)
from agent_graph.planner.grounding.tables import Qualifiers, in_namespace
from agent_graph.planner.vocabulary import (
    ASSET_NOUNS,
    ENVIRONMENTS,
    NAMESPACE_NOUNS,
    PLATFORMS,
    singular,
)
from guards.core.urns import entity_type, platform_of, split_field_urn


@dataclass(frozen=True, slots=True)
class Mention:
    span: Span
    urns: tuple[str, ...]
    exact: bool
    placement: int
    aside: bool

    @property
    def rank(self) -> tuple[bool, int, bool, bool]:
        placed = self.placement > BARE and not self.aside
        return placed, self.placement, self.exact, not self.aside


def search_terms(subject: Subject) -> list[list[str]]:
    """One list of terms for each phrase that may hold a table's name."""
    searches = []
    for phrase in subject.phrases():
        places = [p for p in phrase if not subject.is_qualifier(p)]
        words = [subject.words[p] for p in places if subject.words[p].role != "column"]
        names = [split_platform(word.text)[1] for word in words if not entity_type(word.text)]
        # In `a.b.c` the table may be any part but the first, and in `a.b` either.
        parts = [part for name in names for part in segments(name)[-3:]]
        if all(word.role for word in words):
            parts = [leaf(name) for name in names]
        if terms := [form for part in parts for form in (part, singular(part.lower()))]:
            searches.append(terms)
    return searches


def split_columns(words: Sequence[Word], names: TableNames) -> tuple[Word, ...]:
    """Turn `table.column` and a column's URN into two words."""
    # With a table named apart, as in "buyer.email in orders", the dots are a nested column's.
    named = any(m.placement >= INSIDE and m.exact for m in find_mentions(Subject(words), names))
    split: list[Word] = []
    for word in words:
        parts = None if word.role == "column" else split_field_urn(word.text)
        if not (parts or named or word.role or entity_type(word.text)):
            parts = _table_and_column(word.text, names)
        if parts:
            split.append(word.but(text=parts[0], role="table"))
            split.append(word.but(text=parts[1], role="column"))
        else:
            split.append(word)
    return tuple(split)


def find_mentions(subject: Subject, names: TableNames, *, strict: bool = False) -> list[Mention]:
    """Return the longest names that do not overlap, in the order of the goal."""
    found: list[Mention] = []
    for span in subject.spans():
        if subject.is_column(span) or any(span.overlaps(other.span) for other in found):
            continue
        placement = subject.placement(span)
        if not any(map(subject.is_content, span)) and placement < MARKED:
            continue
        if len(span) == 1 and subject.is_qualifier(span.start):
            continue
        text = subject.text(span)
        name = split_platform(text)[1]
        exact = [text] if entity_type(text) else names.exact(text) or names.exact(name)
        urns = _of_the_kind(subject, span, exact or ([] if strict else names.loose(name)))
        if urns:
            placement = MARKED if entity_type(text) else placement
            found.append(Mention(span, urns, bool(exact), placement, subject.is_aside(span)))
    return sorted(found, key=lambda mention: mention.span)


def claim_qualifiers(
    subject: Subject, span: Span, urns: Sequence[str], others: Sequence[Span] = ()
) -> Qualifiers:
    """Claim what qualifies the table named at `span`. `others` name the goal's other tables."""
    known = PLATFORMS | {platform_of(urn).lower() for urn in urns}
    found: dict[str, list[tuple[bool, str]]] = {"platform": [], "environment": [], "namespace": []}
    if platform := split_platform(subject.text(span))[0]:
        found["platform"].append((True, platform))
    taken = [span, *others]
    for place in Subject(subject.words).spans():
        if any(map(place.overlaps, taken)) or subject.words[place.start].role:
            continue
        text = subject.text(place)
        if platform_named(text) in known:
            kind, value = "platform", platform_named(text)
        elif any(map(subject.is_content, place)) and any(in_namespace(u, text) for u in urns):
            kind, value = "namespace", text
        elif text.lower() in ENVIRONMENTS:
            kind, value = "environment", ENVIRONMENTS[text.lower()]
        else:
            continue
        beside = _is_beside(subject, place, span)
        if beside or (_is_placed(subject, place) and not _is_anothers(subject, place, others)):
            found[kind].append((beside, value))
            taken.append(place)
            subject.claim(place)
        elif kind == "platform" and others and place.end <= span.start:
            found[kind].append((False, value))  # "snowflake orders and customers" covers both.
    platforms, environments, namespaces = (
        tuple(dict.fromkeys([v for near, v in pairs if near] or [v for _, v in pairs]))
        for pairs in found.values()
    )
    return Qualifiers(platforms, environments, namespaces)


def _table_and_column(text: str, names: TableNames) -> tuple[str, str] | None:
    if names.exact(split_platform(text)[1]):
        return None
    dots = [place for place, letter in enumerate(text) if letter == "."]
    for fits in (names.exact, names.loose):
        for dot in reversed(dots):
            if fits(split_platform(text[:dot])[1]):
                return text[:dot], text[dot + 1 :]
    return None


def _of_the_kind(subject: Subject, span: Span, urns: Sequence[str]) -> tuple[str, ...]:
    """A table is meant unless the goal says "dashboard" or the like, or no table fits."""
    kinds = ASSET_NOUNS.get(subject.lower(span.end))
    wanted = tuple(urn for urn in urns if entity_type(urn) in (kinds or ("dataset",)))
    return wanted if wanted or kinds else tuple(urns)


def _is_beside(subject: Subject, place: Span, table: Span) -> bool:
    if place.end <= table.start:
        between = range(place.end, table.start)
        glue = NAMESPACE_NOUNS | {"'s", "table", "model", "topic", "view", "source"}
        return all(subject.lower(p) in glue or subject.is_qualifier(p) for p in between)
    between = range(table.end, place.start)
    return all(subject.lower(p) in ("table", "in", "on", "the") for p in between)


def _is_placed(subject: Subject, place: Span) -> bool:
    after = NAMESPACE_NOUNS | {"one", "version", "copy"}
    return subject.placement(place) > BARE or subject.lower(place.end) in after


def _is_anothers(subject: Subject, place: Span, others: Sequence[Span]) -> bool:
    """A qualifier just before another table is that table's; one after the list is everyone's."""
    return any(place.end <= other.start and _is_beside(subject, place, other) for other in others)
