"""Who owns, reads or feeds this? What does it hold or mean, and is anything wrong with it?"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Final

from agent_graph.datahub.discovery import ASSETS, DATASETS, Discovery
from agent_graph.datahub.documents import read_documents, read_terms
from agent_graph.datahub.holds import read_holds
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.health import holds_as_facts, read_health, recent_changes
from agent_graph.jobs.job import Job
from agent_graph.planner.meaning import column_texts
from agent_graph.planner.names import Names
from agent_graph.planner.tables import LogicalTable
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.policy import Policy
from guards.core.snapshot import Gap
from guards.core.urns import entity_type, platform_of
from guards.core.words import words_of
from guards.jobs.question.answer import logical_tables
from guards.jobs.question.judge import LABELS, answer_question
from guards.jobs.question.queries import tables_in
from guards.jobs.question.step import QuestionStep

_CATALOG_PAGES: Final = 40
_MOST_TABLES_RANKED: Final = 200
"""By meaning, or by their queries. Both cost time for each table."""
_MOST_MATCHES: Final = 8
_ABOUT_WHOLE_ASSETS: Final = ("upstream", "downstream", "unowned", "incidents")


class QuestionJob(Job[QuestionStep]):
    step = QuestionStep
    labels = LABELS
    takes_any_asset = True

    def ground(
        self, step: QuestionStep, request: Request, names: Names, context: Context
    ) -> QuestionStep:
        if step.topic == "validity":
            tables = (table for name in tables_in(step.text or "") for table in names.fitting(name))
            return step.model_copy(update={"datasets": tuple(table.urn for table in tables)})
        return super().ground(step, request, names, context)

    def observe(
        self, step: QuestionStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        """The tools say where to look; stored aspects add the siblings and tags that they drop."""
        discovery, reader = Discovery(context.tools, context.gms), Reader(context.gms)
        subjects = reader.read(step.datasets)
        if step.topic in _ABOUT_WHOLE_ASSETS and not step.column:
            reader.skip_contents()
        read = _READS.get(step.topic or "")
        facts = (read and read(_Reading(step, reader, discovery, context))) or {}
        if subjects and "holds" not in facts:
            holds = read_holds(context.gms).on(subjects)
            facts |= holds_as_facts(holds, reader if step.topic == "incidents" else None)
        snapshot = reader.snapshot()
        gaps = tuple(sorted({*snapshot.gaps, *discovery.gaps}))
        return Evidence(replace(snapshot, gaps=gaps), facts)

    def judge(self, case: Case) -> Judgement:
        return answer_question(case)


@dataclass(frozen=True)
class _Reading:
    """Each method reads what some topics need beyond their own tables, and returns any facts."""

    step: QuestionStep
    reader: Reader
    discovery: Discovery
    context: Context

    def lineage(self) -> None:
        upstream = self.step.topic in ("upstream", "computed")
        walk = self.reader.read_upstream if upstream else self.reader.read_downstream
        walked = walk(self.step.datasets)
        if self.step.column and not upstream:
            self.reader.read_usage(self.step.datasets)
        for urn in self.step.datasets if self.step.topic in ("upstream", "downstream") else ():
            neighbours = partial(self.discovery.neighbours, urn, upstream=upstream)
            listed = self.discovery.attempt(urn, neighbours)
            # The tool's answer may come from a cache, so neither side is taken for the truth.
            self.discovery.gaps += [
                Gap(
                    hit.urn, "the MCP server lists it in the lineage, and the stored graph does not"
                )
                for hit in (listed.hits if listed else ())
                if hit.urn not in walked
            ]

    def scope(self) -> dict[str, Any]:
        """The step's tables or, with none, the whole catalog's."""
        kinds = ASSETS if self.step.topic == "list" else DATASETS
        urns = list(self.step.datasets) or self._search((), kinds, _CATALOG_PAGES)
        urns = [urn for urn in urns if self.step.platform in (None, platform_of(urn))]
        self.reader.read(urns)
        return {"scope": urns}

    def incidents(self) -> None:
        urns = self.scope()["scope"]
        self.reader.read_health(urns)
        others = (urn for urn in urns if entity_type(urn) != "dataset")
        self.discovery.gaps += [
            Gap(urn, "only a dataset's incidents can be read") for urn in others
        ]

    def usage(self) -> dict[str, Any]:
        urns = self.scope()["scope"]
        if len(urns) > _MOST_TABLES_RANKED:
            message = f"the queries of only {_MOST_TABLES_RANKED} tables were read: name a platform"
            self.discovery.gaps.append(Gap("", message))
        self.reader.read_usage(urns[:_MOST_TABLES_RANKED])
        return {"scope": urns[:_MOST_TABLES_RANKED]}

    def matches(self) -> dict[str, Any]:
        """A large catalog is first narrowed by the words themselves."""
        phrase, pages = self.step.text or "", _MOST_TABLES_RANKED // 50
        is_small = self.discovery.search((), pages=pages).complete
        urns = self._search(() if is_small else (phrase,), DATASETS, pages)
        self.reader.read(urn for urn in urns if self.step.platform in (None, platform_of(urn)))
        snapshot = self.reader.snapshot()
        places: dict[str, tuple[str, str | None]] = {}
        for members in logical_tables(snapshot, snapshot.assets):
            name = " ".join(words_of(members[0].name))
            about = " ".join(dict.fromkeys(member.description for member in members))[:300]
            # Of copies that say the same, the first stands for all.
            places.setdefault(f"{name}: {about}", (members[0].urn, None))
            for column, text in column_texts(LogicalTable(members)).items():
                places.setdefault(f"{text} ({name})", (members[0].urn, column))
        nearest = self.context.meaning.nearest(phrase, {t: t for t in places}, _MOST_MATCHES)
        return {"matches": [list(places[text]) for text in nearest]}

    def documents(self) -> dict[str, Any]:
        words, gms = self.step.text or "", self.context.gms
        if self.step.topic == "runbook":
            return {"documents": plain(read_documents("runbook", self.discovery, gms))}
        terms = read_terms(words, self.discovery, gms)
        return {"documents": plain([*terms, *read_documents(words, self.discovery, gms)])}

    def health(self) -> dict[str, Any]:
        return read_health(self.step.datasets, self.reader, self.context)

    def changes(self) -> dict[str, Any]:
        return {"changes": recent_changes(self.reader.assets, self.context)}

    def _search(self, terms: tuple[str, ...], kinds: tuple[str, ...], pages: int) -> list[str]:
        found = self.discovery.search(terms, kinds, pages)
        if not found.complete:
            counts = f"{len(found.hits):,} of {found.total:,}"
            self.discovery.gaps.append(Gap("", f"only {counts} datasets were read: name a schema"))
        return [hit.urn for hit in found.hits]


_READS: Final[Mapping[str, Callable[[_Reading], dict[str, Any] | None]]] = {
    **dict.fromkeys(("upstream", "downstream", "computed", "unused"), _Reading.lineage),
    **dict.fromkeys(("path", "compare"), _Reading.lineage),
    **dict.fromkeys(("pii", "list", "unowned"), _Reading.scope),
    **dict.fromkeys(("queries", "popular"), _Reading.usage),
    **dict.fromkeys(("term", "runbook"), _Reading.documents),
    "incidents": _Reading.incidents,
    "find": _Reading.matches,
    "trust": _Reading.health,
    "history": _Reading.changes,
}
JOB = QuestionJob()
