"""The one table that a change, an incident or a question is about."""

from collections.abc import Sequence

from agent_graph.planner.draft import OPERATIONS, TOPICS, UnclearError
from agent_graph.planner.grounding.column_names import near_columns
from agent_graph.planner.grounding.columns import column_mentions, having_column_first
from agent_graph.planner.grounding.lookup import MAX_CANDIDATES, Lookup
from agent_graph.planner.grounding.mentions import Mention, claim_qualifiers
from agent_graph.planner.grounding.subject import BARE, INSIDE, NOWHERE, Span, Subject
from agent_graph.planner.grounding.table_names import TableNames, leaf
from agent_graph.planner.grounding.tables import LogicalTable, logical_tables
from agent_graph.planner.vocabulary import ASSET_NOUNS
from guards.core.urns import entity_type


def find_table(lookup: Lookup) -> LogicalTable:
    """Claim the words that name the table and return it, or ask."""
    mentions = [mention for mention in lookup.mentions() if _names_a_table(lookup, mention)]
    best = max(mentions, key=lambda mention: mention.rank, default=None)
    unknown = _unknown_table(lookup, mentions)
    if unknown and (best is None or best.placement < INSIDE):
        raise lookup.unknown(unknown)
    if (best is None or best.placement == BARE) and (table := _previous_table(lookup, best)):
        return table
    if best is None:
        return _table_by_column(lookup)
    subject = lookup.subject
    tables = lookup.tables(best)
    if (longer := _longer_name(lookup, best, tables)) is not None:
        raise lookup.unknown(longer)
    table = lookup.only(having_column_first(subject, tables), best.span)
    if lookup.draft.intent not in OPERATIONS and subject.lower(best.span.end) in ASSET_NOUNS:
        subject.claim(Span(best.span.end, best.span.end + 1))
    _refuse_a_second_table(lookup, best, table, mentions)
    return table


def _names_a_table(lookup: Lookup, mention: Mention) -> bool:
    """In "drop customer id", `customer` starts a column's name and does not name `customers`."""
    subject, after = lookup.subject, mention.span.end
    continues = subject.is_content(after) and not subject.is_qualifier(after)
    continues = continues and subject.lower(after) not in ASSET_NOUNS
    return mention.exact or mention.placement >= INSIDE or not continues


def _unknown_table(lookup: Lookup, mentions: Sequence[Mention]) -> Span | None:
    """Return a phrase that stands where a table would, and is none."""
    subject = lookup.subject
    urns = [urn for mention in mentions for urn in mention.urns]
    scratch = Subject(subject.words)
    for mention in mentions:
        claim_qualifiers(scratch, mention.span, urns)
    for phrase in scratch.phrases():
        if all(map(subject.is_qualifier, phrase)) or subject.is_column(phrase):
            continue
        if any(phrase.overlaps(mention.span) for mention in mentions):
            continue
        background = subject.is_aside(phrase) and (mentions or lookup.draft.previous)
        if subject.placement(phrase) >= INSIDE and not background:
            return phrase
    return None


def _longer_name(lookup: Lookup, mention: Mention, tables: Sequence[LogicalTable]) -> Span | None:
    """`the legacy orders table` is not `orders`, though `drop total orders` would be."""
    subject, start = lookup.subject, mention.span.start
    before = next((p for p in subject.phrases() if p.end == start), None)
    if before is None or subject.words[start].role or entity_type(subject.text(mention.span)):
        return None
    columns = (m.span for table in tables for m in column_mentions(subject, table))
    if any(before.overlaps(span) for span in columns):
        return None
    free_wording = lookup.draft.intent not in (*OPERATIONS, *TOPICS)
    longer = Span(before.start, mention.span.end)
    return None if free_wording and subject.placement(longer) < INSIDE else longer


def _refuse_a_second_table(
    lookup: Lookup, best: Mention, table: LogicalTable, mentions: Sequence[Mention]
) -> None:
    subject = lookup.subject
    columns = [mention.span for mention in column_mentions(subject, table)]
    members = {member.urn for member in table.members}
    for other in mentions:
        if other is best or not other.exact or (other.aside and not best.aside):
            continue
        if not subject.is_free(other.span) or any(map(other.span.overlaps, columns)):
            continue
        if members.isdisjoint(other.urns):
            urns = [table.urn, *(t.urn for t in logical_tables(other.urns, lookup.discovery))]
            message = "That names more than one table, and I take one at a time. Which?"
            asking = best.span.asking("table", [other.span])
            raise UnclearError(asking, message, urns[:MAX_CANDIDATES])
        subject.claim(other.span)


def _previous_table(lookup: Lookup, mention: Mention | None) -> LogicalTable | None:
    """The conversation's table, if the goal names nothing else or only one of its columns."""
    previous, subject = lookup.draft.previous, lookup.subject
    if previous is None or not previous.datasets:
        return None
    tables = [
        table.led_by(previous.datasets)
        for table in logical_tables(previous.datasets, lookup.discovery)
    ]
    columns = [m.span for table in tables for m in column_mentions(subject, table)]
    if mention and not (previous.column and any(map(mention.span.overlaps, columns))):
        return None
    rest = [p for p in subject.phrases() if not all(map(subject.is_qualifier, p))]
    rest = [p for p in rest if not subject.is_aside(p) or subject.is_literal(p)]
    misspelt = any(near_columns(subject.text(p), t.columns) for p in rest for t in tables)
    if not tables or (rest and not columns and not misspelt):
        return None
    if len(tables) > 1:
        urns = [table.urn for table in having_column_first(subject, tables)]
        raise UnclearError(NOWHERE.asking("table"), "Which of those tables?", urns)
    return _on_another_platform(lookup, tables[0])


def _on_another_platform(lookup: Lookup, table: LogicalTable) -> LogicalTable:
    """Follow "the postgres one" from a table to its namesake."""
    subject, name = lookup.subject, leaf(table.urn)
    places = [p for p in range(len(subject.words)) if subject.is_qualifier(p)]
    if not places:
        return table
    urns = TableNames(lookup.discovery.search([name]).hits).exact(name)
    tables = logical_tables([table.urn, *urns], lookup.discovery)
    after = Span(places[-1] + 1, places[-1] + 1)
    qualifiers = claim_qualifiers(subject, after, urns)
    narrowed = qualifiers.narrow(tables)
    if len(narrowed) == 1:
        return narrowed[0]
    found = "several tables called" if narrowed else "no"
    message = f"I found {found} `{name}` in {qualifiers}. Which do you mean?"
    raise UnclearError(NOWHERE.asking("table"), message, [t.urn for t in narrowed or tables])


def _table_by_column(lookup: Lookup) -> LogicalTable:
    """No table is named. Search also matches columns, so its results show where one lives."""
    subject = lookup.subject
    urns = [hit.urn for hit in lookup.names.hits if entity_type(hit.urn) == "dataset"]
    tables = logical_tables(urns[: 2 * MAX_CANDIDATES], lookup.discovery)
    places = [p for p in range(len(subject.words)) if subject.is_qualifier(p)]
    if places:
        tables = claim_qualifiers(subject, Span(places[-1] + 1, places[-1] + 1), urns).narrow(
            tables
        )
    phrases = subject.phrases()
    having = [
        (table, mention)
        for table in tables
        for mention in column_mentions(subject, table)[:1]
        if not any(p.overlaps(mention.span) and len(p) > len(mention.span) for p in phrases)
    ]
    # Only an answer rests on where a column happens to be. Anything else is confirmed first.
    if len(having) == 1 and lookup.draft.intent in TOPICS and len(urns) <= 2 * MAX_CANDIDATES:
        return having[0][0]
    if having:
        message = f"Which table's `{having[0][1].names[0]}` do you mean?"
        urns = sorted(table.urn for table, _ in having)[:MAX_CANDIDATES]
        raise UnclearError(NOWHERE.asking("table"), message, urns)
    raise _which_table(lookup, phrases)


def _which_table(lookup: Lookup, phrases: Sequence[Span]) -> Exception:
    subject = lookup.subject
    for phrase in sorted(phrases, key=lambda span: -subject.placement(span)):
        text = subject.text(phrase)
        if subject.placement(phrase) > BARE or lookup.draft.intent in TOPICS or "." in text:
            return lookup.unknown(phrase)
    near = lookup.near(subject.text(phrases[0])) if phrases else []
    return UnclearError(
        NOWHERE.asking("table"), "Which table is this about?", [t.urn for t in near]
    )
