"""The tables of a job that takes several: fixtures, a model, a lease."""

from collections import defaultdict

from agent_graph.planner.draft import UnclearError
from agent_graph.planner.grounding.lookup import Lookup
from agent_graph.planner.grounding.mentions import Mention, claim_qualifiers
from agent_graph.planner.grounding.subject import BARE, INSIDE, NOWHERE, PLACED, Span
from agent_graph.planner.grounding.table_names import leaf, segments, split_platform
from agent_graph.planner.grounding.tables import in_namespace, logical_tables
from agent_graph.planner.vocabulary import NAMESPACE_NOUNS
from guards.core.errors import InputError
from guards.core.urns import name_of, platform_of


def find_tables(lookup: Lookup, *, required: bool) -> list[str]:
    """With `required`, every name must be a table; without, other words are description."""
    subject = lookup.subject
    mentions = [m for m in lookup.mentions() if required or _is_plain(lookup, m)]
    spans = [mention.span for mention in mentions]
    urns: list[str] = []
    for mention in mentions:
        others = [span for span in spans if span != mention.span]
        urns.append(lookup.only(lookup.tables(mention, others), mention.span).urn)
    if required or lookup.strict:
        urns += namespace_tables(lookup, bare=not urns)
    for phrase in subject.phrases():
        given = subject.words[phrase.start].role
        if given == "table" or (
            required and not given and _should_be_a_table(lookup, phrase, spans)
        ):
            touching = [span for span in spans if span.start == phrase.end]
            raise lookup.unknown(Span(phrase.start, touching[0].end) if touching else phrase)
    previous = lookup.draft.previous
    if not urns and previous and (required or subject.refers_back()):
        urns = list(previous.datasets)
    if required and not urns:
        raise UnclearError(NOWHERE.asking("table"), "For which tables?")
    return list(dict.fromkeys(urns))


def namespace_tables(lookup: Lookup, *, bare: bool) -> list[str]:
    """Claim `shop.*` or "the shop schema", and return its tables. With `bare`, `shop` will do."""
    subject = lookup.subject
    urns: list[str] = []
    for span in subject.spans():
        name = split_platform(subject.text(span))[1].removesuffix(".*")
        named = subject.is_free(span) and any(map(subject.is_content, span))
        if not named or not _means_a_namespace(lookup, span, bare):
            continue
        if inside := [hit.urn for hit in lookup.names.hits if in_namespace(hit.urn, name)]:
            urns += _all_in(lookup, span, name, inside[0])
    return urns


def _means_a_namespace(lookup: Lookup, span: Span, bare: bool) -> bool:
    subject = lookup.subject
    if subject.words[span.start].role:
        return subject.text(span).endswith(".*")
    before = {subject.lower(place) for place in range(span.start)}
    return (
        subject.text(span).endswith(".*")
        or (
            bare
            and subject.placement(span) in (PLACED, INSIDE)
            and not subject.is_content(span.end)
        )
        or bool({subject.lower(span.end), subject.lower(span.start - 1)} & NAMESPACE_NOUNS)
        or subject.lower(span.end) == "tables"
        or bool(before & {"all", "every", "everything", "whole", "entire"})
    )


def _all_in(lookup: Lookup, span: Span, name: str, example: str) -> list[str]:
    terms = [part for part in segments(name_of(example)) if in_namespace(f"{part}.x", name)]
    found = lookup.discovery.search(terms or [leaf(name)])
    if not found.complete:
        message = f"more than {len(found.hits)} datasets match `{name}`: name the tables instead"
        raise InputError(message, code="too_many_datasets")
    urns = sorted(hit.urn for hit in found.hits if in_namespace(hit.urn, name))
    lookup.subject.claim(span)
    qualifiers = claim_qualifiers(lookup.subject, span, urns)
    tables = logical_tables(urns, lookup.discovery)
    narrowed = qualifiers.narrow(tables)
    places: dict[str, list[str]] = defaultdict(list)
    for table in narrowed or tables:
        parts = segments(name_of(table.urn))
        # Up to the name itself, so that a database is one place with all of its schemas.
        depths = (
            n for n in range(1, len(parts)) if in_namespace(".".join([*parts[:n], "x"]), name)
        )
        depth = next(depths, len(parts) - 1)
        places[f"{platform_of(table.urn)}:{'.'.join(parts[:depth])}.*"].append(table.urn)
    if narrowed and len(places) == 1:
        return next(iter(places.values()))
    raise UnclearError(span.asking("table"), f"Which `{name}` do you mean?", sorted(places))


def _is_plain(lookup: Lookup, mention: Mention) -> bool:
    """In a description, "revenue per customer" is English and "from orders" is a table."""
    subject = lookup.subject
    if subject.is_literal(mention.span) or mention.placement >= INSIDE:
        return True
    after_an_adjective = mention.placement == BARE and subject.is_content(mention.span.start - 1)
    return mention.exact and not (lookup.draft.intent == "model" and after_an_adjective)


def _should_be_a_table(lookup: Lookup, phrase: Span, tables: list[Span]) -> bool:
    subject = lookup.subject
    if all(map(subject.is_qualifier, phrase)):
        return not tables and not lookup.draft.previous
    listed = any(
        all(subject.lower(p) in ("", "and", "the", "plus") for p in between)
        for table in tables
        for between in [range(min(table.end, phrase.end), max(table.start, phrase.start))]
    )
    inside = subject.placement(phrase) >= INSIDE
    return not tables or listed or inside or subject.is_literal(phrase)
