"""One goal's search of the catalog, and the questions that a name can lead to."""

from collections.abc import Sequence
from typing import Final

from agent_graph.datahub.discovery import ASSETS, DATASETS, Discovery, Hit
from agent_graph.planner.draft import TOPICS, PlanDraft, UnclearError
from agent_graph.planner.grounding.mentions import (
    Mention,
    claim_qualifiers,
    find_mentions,
    search_terms,
    split_columns,
)
from agent_graph.planner.grounding.subject import Span, Subject
from agent_graph.planner.grounding.table_names import (
    MAX_NEAR_MATCHES,
    TableNames,
    leaf,
    split_platform,
)
from agent_graph.planner.grounding.tables import LogicalTable, Qualifiers, label_of, logical_tables
from agent_graph.planner.vocabulary import ASSET_NOUNS
from guards.core.errors import InputError
from guards.core.urns import entity_type
from guards.core.words import listed, words_of

MAX_CANDIDATES: Final = 30
_MAX_SEARCHES: Final = 8


class Lookup:
    def __init__(self, draft: PlanDraft, discovery: Discovery) -> None:
        self.discovery = discovery
        self.strict = draft.goal is None
        self._intent = draft.intent
        self._kinds = ASSETS if draft.intent in TOPICS else DATASETS
        searches = search_terms(Subject(draft.words))
        if len(searches) > _MAX_SEARCHES and not self.strict:
            searches = [[term for terms in searches for term in terms]]
        found = [discovery.search(terms, self._kinds) for terms in searches]
        self._cut_short = not all(result.complete for result in found)
        self.names = TableNames(hit for result in found for hit in result.hits)
        self.subject = Subject(split_columns(draft.words, self.names))
        self.draft = draft.but(words=self.subject.words)

    def mentions(self) -> list[Mention]:
        return find_mentions(self.subject, self.names, strict=self.strict)

    def tables(self, mention: Mention, others: Sequence[Span] = ()) -> list[LogicalTable]:
        """Claim the mention and its qualifiers, and return the tables that fit: at least one."""
        span, name = mention.span, self.subject.text(mention.span)
        self.subject.claim(span)
        if entity_type(name):
            table = self._by_urn(name, span)
            claim_qualifiers(self.subject, span, [name], others)
            return [table]
        tables = logical_tables(mention.urns, self.discovery)
        if not tables:
            raise self.unknown(span)
        members = [member.urn for table in tables for member in table.members]
        qualifiers = claim_qualifiers(self.subject, span, members, others)
        if narrowed := qualifiers.narrow(tables):
            return narrowed
        message = f"I found no `{split_platform(name)[1]}` in {qualifiers}. Is it one of these?"
        raise UnclearError(span.asking("table"), message, [table.urn for table in tables])

    def only(self, tables: Sequence[LogicalTable], span: Span) -> LogicalTable:
        """Return the one table, or ask which."""
        name = self.subject.text(span)
        urns = [table.urn for table in tables]
        if len(tables) > 1:
            message = f"`{name}` fits {len(tables)} tables. Which one do you mean?"
            raise UnclearError(span.asking("table"), message, urns[:MAX_CANDIDATES])
        if self._cut_short and name == leaf(name):
            message = f"Too much matches `{name}` for me to be sure of it. Is it this one?"
            raise UnclearError(span.asking("table"), message, urns)
        return tables[0]

    def near(self, name: str) -> list[LogicalTable]:
        platform, name = split_platform(name)
        urns = self.names.near(name) or TableNames(self._wider_search(name)).near(name)
        tables = logical_tables(urns[: 3 * MAX_NEAR_MATCHES], self.discovery)
        if platform:
            tables = Qualifiers(platforms=(platform,)).narrow(tables) or tables
        return tables[:MAX_NEAR_MATCHES]

    def unknown(self, span: Span) -> Exception:
        subject = self.subject
        places = [place for place in span if not subject.is_qualifier(place)]
        if len(places) > 1 and subject.lower(places[-1]) in ASSET_NOUNS:
            places.pop()
        name = " ".join(subject.words[place].text for place in places) or subject.text(span)
        near = self.near(name)
        members = [member.urn for table in near for member in table.members]
        near = claim_qualifiers(subject, Span(span.end, span.end), members).narrow(near) or near
        missing = "is not in the catalog" if entity_type(name) else "matches no table that I found"
        if near:
            likely = listed(
                list(dict.fromkeys(f"`{t.members[0].name or leaf(t.urn)}`" for t in near))
            )
            message = f"`{name}` {missing}. The nearest: {likely}. Which do you mean?"
            return UnclearError(span.asking("table"), message, [table.urn for table in near])
        if self.strict:
            message = f"`{name}` {missing}: check the name, or give the dataset's URN"
            return InputError(message, code="unknown_dataset")
        return UnclearError(span.asking("table"), f"`{name}` {missing}. What is its name or URN?")

    def _by_urn(self, urn: str, span: Span) -> LogicalTable:
        if entity_type(urn) != "dataset" and self._intent not in TOPICS:
            raise InputError(f"`{urn}` is not a dataset: name a table", code="unknown_dataset")
        asset = self.discovery.assets([urn])[urn]
        if asset.presence == "missing":
            raise self.unknown(span)
        if asset.presence == "removed":
            if self._intent == "lease" or self._intent in TOPICS:
                return LogicalTable((asset,))
            message = f"`{label_of(urn)}` is soft-deleted in the catalog: name a live table"
            raise InputError(message, code="removed_dataset")
        return logical_tables([urn], self.discovery)[0].led_by([urn])

    def _wider_search(self, name: str) -> Sequence[Hit]:
        """Search does not forgive a slip, so look at what starts alike, and then at everything."""
        starts = [f"{word[:3]}*" for word in words_of(leaf(name))]
        alike = self.discovery.search(starts, self._kinds, pages=2).hits if starts else ()
        if TableNames(alike).near(name):
            return alike
        return self.discovery.search((), self._kinds, pages=4).hits
