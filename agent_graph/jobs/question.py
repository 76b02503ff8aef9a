"""Who owns, reads or feeds this? What does it mean, is it sensitive, is anything wrong with it?"""

from dataclasses import replace
from functools import partial
from typing import Final

from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.job import Job
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.case import Case, Evidence, Judgement
from guards.core.policy import Policy
from guards.core.snapshot import Gap
from guards.core.urns import entity_type
from guards.jobs.question import LABELS, answer_question
from guards.jobs.question.step import QuestionStep

_CATALOG_PAGES: Final = 40


class QuestionJob(Job[QuestionStep]):
    step = QuestionStep
    labels = LABELS
    takes_any_asset = True

    def observe(
        self, step: QuestionStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        """The tools say where to look; stored aspects add the siblings and tags that they drop."""
        discovery, reader = Discovery(context.tools, context.gms), Reader(context.gms)
        urns = list(step.datasets) or _every_dataset(discovery)
        reader.read(urns)
        if step.topic in ("upstream", "downstream"):
            _read_lineage(step, reader, discovery)
        elif step.topic == "incidents":
            reader.read_health(urns)
            discovery.gaps += [
                Gap(urn, "only a dataset's incidents can be read")
                for urn in urns
                if entity_type(urn) != "dataset"
            ]
        snapshot = reader.snapshot()
        return Evidence(replace(snapshot, gaps=tuple(sorted({*snapshot.gaps, *discovery.gaps}))))

    def judge(self, case: Case) -> Judgement:
        return answer_question(case)


def _every_dataset(discovery: Discovery) -> list[str]:
    found = discovery.search((), pages=_CATALOG_PAGES)
    if not found.complete:
        message = f"only {len(found.hits):,} of {found.total:,} datasets were read: name a schema"
        discovery.gaps.append(Gap("", message))
    return [hit.urn for hit in found.hits]


def _read_lineage(step: QuestionStep, reader: Reader, discovery: Discovery) -> None:
    urn, upstream = step.datasets[0], step.topic == "upstream"
    listed = discovery.attempt(urn, partial(discovery.neighbours, urn, upstream=upstream))
    walked = reader.read_upstream([urn]) if upstream else reader.read_downstream([urn])
    if step.column and not upstream:
        reader.read_usage([urn])
    # The tool's answer may come from a cache, so neither side is taken for the truth.
    discovery.gaps += [
        Gap(hit.urn, "the MCP server lists it in the lineage, and the stored graph does not")
        for hit in (listed.hits if listed else ())
        if hit.urn not in walked
    ]


JOB = QuestionJob()
