"""The part of the gate that replays past incidents on tables at or before what changed."""

import re
from dataclasses import replace
from typing import Final

from agent_graph.adapters.inputs import read_text
from agent_graph.adapters.pull_request import PullRequest
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.reader import Reader
from agent_graph.datahub.records import existing, protections
from agent_graph.gate.assets import find_assets
from agent_graph.runtime.request import Request
from agent_graph.runtime.service import Warrant
from agent_graph.views.gate import gap_report
from agent_graph.views.report import Report
from guards.core.canonical import plain
from guards.core.plan import Plan
from guards.dbt.files import PROJECT_FILE
from guards.dbt.project import ancestors, descendants
from guards.records.writeback.marks import PROTECTIONS

_CONFIGURES_TESTS: Final = re.compile(r"\b(?:data_)?tests\s*:")


def replay_incidents(warrant: Warrant, pull_request: PullRequest) -> list[Report]:
    base, head = pull_request.base, pull_request.head
    models = {**head, **base}
    settings = pull_request.folder / PROJECT_FILE
    settings_changed = PROJECT_FILE in pull_request.changed and settings.is_file()
    settings_changed = settings_changed and bool(_CONFIGURES_TESTS.search(read_text(settings)))
    touched = {
        id
        for id in models
        if settings_changed
        or id in pull_request.suspects
        or id not in base
        or id not in head
        or replace(base[id], path="", schema="") != replace(head[id], path="", schema="")
    }
    with warrant.reading() as context:
        if not touched or not existing(context.gms, [PROTECTIONS]):
            return []
        # Those below what changed show how far bad rows get; their other inputs let them run.
        reach = descendants(touched, base, head)
        scope = sorted(ancestors(reach, base, head) & models.keys())
        discovery = Discovery(context.tools, context.gms)
        matches = find_assets(discovery, [models[id] for id in scope], pull_request.environment)
        assets = {id: match.members[0].urn for id, match in matches.items() if match.members}
        before = [id for id in sorted(ancestors(touched, base, head)) if id in assets]
        reader = Reader(context.gms)
        tables = reader.read(assets[id] for id in before)
        tables |= reader.read_upstream(assets[id] for id in before if not models[id].parents)
        found = protections(context.gms, tables)
    shared = {
        "base": plain({id: base[id] for id in scope if id in base}),
        "head": plain({id: head[id] for id in scope if id in head}),
        "assets": plain(assets),
        "settings_changed": settings_changed,
    }
    gaps = [gap_report(gap.subject, gap.message, "") for gap in reader.snapshot().gaps]
    return gaps + [
        warrant.run(
            Request(
                plan=Plan(job="prevention", datasets=(urn,)), inputs=shared | {"certificate": id}
            )
        )
        for urn, id in found
    ]
