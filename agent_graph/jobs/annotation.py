"""Tag or describe a table or a column, give it an owner, or deprecate it."""

from collections.abc import Sequence
from typing import Any, Final

from agent_graph.datahub.aspects import detail_aspects
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.gms import aspect_of
from agent_graph.datahub.reader import Reader
from agent_graph.jobs.job import Job
from agent_graph.planner.draft import UnclearError
from agent_graph.planner.names import Names
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import InputError
from guards.core.manifest import Artifact
from guards.core.policy import Policy
from guards.core.urns import entity_type, name_of, tag_urn
from guards.core.words import words_of
from guards.jobs.annotation.judge import (
    LABELS,
    AnnotationStep,
    judge_annotation,
    propose_annotation,
)
from guards.records.writeback.plan import Proposal

_PEOPLE: Final = ("corpuser", "corpGroup")
_MOST_OFFERED: Final = 10


class AnnotationJob(Job[AnnotationStep]):
    step = AnnotationStep
    labels = LABELS

    def ground(
        self, step: AnnotationStep, request: Request, names: Names, context: Context
    ) -> AnnotationStep:
        step = super().ground(step, request, names, context)
        if len(step.datasets) != 1:
            raise InputError("name one table to write on")
        to = step.to.strip()
        if step.action == "set_owner":
            to = _owner(names.answers.get(f"owner {to}", to), f"owner {to}", names, context)
        elif step.action == "tag" and to and entity_type(to) != "tag":
            tags = _named(to, ("tag",), names.discovery, context)
            to = next(
                (u for u, name in tags.items() if words_of(name) == words_of(to)), tag_urn(to)
            )
        return step.model_copy(update={"to": to})

    def observe(
        self, step: AnnotationStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        reader = Reader(context.gms)
        reader.read(step.datasets)
        facts: dict[str, Any] = {}
        if step.action == "deprecate":
            reader.read_downstream(step.datasets)
            reader.read_usage(step.datasets if step.column else ())
        elif step.action != "describe" and step.to:
            name = _name(step.to, context)
            facts["name"] = name or name_of(step.to)
            if name is None:
                discovery = Discovery(context.tools, context.gms)
                alike = _named(facts["name"], ("tag",), discovery, context)
                facts |= {"is_new": True, "alike": sorted(alike.values())}
        return Evidence(reader.snapshot(), facts)

    def judge(self, case: Case) -> Judgement:
        return judge_annotation(case)

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        return propose_annotation(judgement)


def _owner(name: str, about: str, names: Names, context: Context) -> str:
    if entity_type(name) in _PEOPLE and _name(name, context):
        return name
    found = _named(name, _PEOPLE, names.discovery, context)
    typed = set(words_of(name))
    fitting = [u for u, known in found.items() if typed <= set(words_of(f"{known} {name_of(u)}"))]
    exact = [urn for urn in fitting if typed == set(words_of(found[urn]))]
    if len(exact or fitting) == 1:
        return (exact or fitting)[0]
    count = f"{len(fitting)} users or groups" if fitting else "no user or group in the catalog"
    raise UnclearError(about, f"`{name}` fits {count}. Whom do you mean?", fitting or list(found))


def _named(
    words: str, kinds: Sequence[str], discovery: Discovery, context: Context
) -> dict[str, str]:
    hits = discovery.search([words], kinds, pages=1).hits[:_MOST_OFFERED]
    return {hit.urn: _name(hit.urn, context) or name_of(hit.urn) for hit in hits}


def _name(urn: str, context: Context) -> str | None:
    """Return what a tag, a user or a group is called, or None if the catalog lacks it."""
    aspects = detail_aspects(entity_type(urn))
    entity = context.gms.get(urn, aspects)
    stored = [about for aspect in reversed(aspects) if (about := aspect_of(entity, aspect))]
    names = (about.get(key) for about in stored for key in ("displayName", "fullName", "name"))
    return next(filter(None, names), name_of(urn)) if stored else None


JOB = AnnotationJob()
