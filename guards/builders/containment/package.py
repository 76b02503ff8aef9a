"""The files of a containment: checks, a hold plan, a dbt selector and a brief."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Final

import yaml

from guards.builders.containment.selector import SELECTOR, selector
from guards.core.canonical import digest
from guards.core.case import AssetImpact, Case, Judgement
from guards.core.failure import Failure, describe_failure
from guards.core.markdown import as_code, in_markdown
from guards.core.snapshot import Snapshot
from guards.core.urns import name_of
from guards.core.words import listed
from guards.jobs.incident.actions import MAY_RUN, RANK
from guards.jobs.incident.failure import failure_fields, failures_of, row_rule, table_dialect
from guards.sql.spelling import in_jinja, jinja_string, sql_name

Files = dict[str, tuple[str, tuple[str, ...]]]
"""Each path, with its text and the URNs behind it."""

_RELATION: Final = "\0"
_BRIEF_OWNERS: Final = 12


def containment_files(case: Case, judgement: Judgement) -> Files:
    failures, entries = failures_of(case), judgement.impact
    sources = judgement.sources
    files: Files = {
        "hold_plan.json": (json.dumps(hold_plan(failures, entries), indent=2) + "\n", sources),
        "brief.md": ("\n".join(_brief(failures, judgement)) + "\n", sources),
    }
    if document := selector(case.snapshot, failures, entries):
        files["selectors.yml"] = (yaml.safe_dump(document, sort_keys=False), sources)
    for failure in failures:
        files |= _checks(failure, case.snapshot)
    return files


def hold_plan(failures: Sequence[Failure], entries: Sequence[AssetImpact]) -> dict[str, Any]:
    """An orchestrator runs what `allow` names, and holds whatever else is downstream."""
    return {
        "format": 1,
        "failures": [failure_fields(failure) for failure in failures],
        "default": "hold",
        "allow": sorted(entry.urn for entry in entries if entry.action in MAY_RUN),
        "hold": sorted(entry.urn for entry in entries if entry.action not in MAY_RUN),
    }


def check_name(failure: Failure) -> str:
    words = "_".join([name_of(failure.dataset).rpartition(".")[2], *failure.columns[:2]])
    readable = re.sub(r"[^a-z0-9]+", "_", words.lower())[:60]
    return f"{readable}_{digest([failure.dataset, failure.key])[:6]}"


def _checks(failure: Failure, snapshot: Snapshot) -> Files:
    rule = row_rule(failure, snapshot)
    if rule is None:
        return {}
    dialect, name = table_dialect(snapshot, failure.dataset), check_name(failure)
    parts = name_of(failure.dataset).split(".")[-3:]
    relation = ".".join(sql_name(part, dialect) for part in parts)
    before, _, after = rule.bad_rows(_RELATION, dialect).partition(_RELATION)
    test = in_jinja(before) + (_dbt_call(failure, snapshot) or in_jinja(relation)) + in_jinja(after)
    evidence = tuple(filter(None, (failure.dataset, failure.source)))
    return {
        f"checks/{name}.sql": (rule.bad_rows(relation, dialect), evidence),
        f"tests/warrant_{name}.sql": (test, evidence),
    }


def _dbt_call(failure: Failure, snapshot: Snapshot) -> str | None:
    for member in snapshot.with_siblings(failure.dataset):
        kind, *names = member.properties.get("dbt_unique_id", "").split(".")
        if kind == "source" and len(names) == 3:
            return f"{{{{ source({', '.join(map(jinja_string, names[1:]))}) }}}}"
        if kind != "source" and len(names) >= 2:
            return f"{{{{ ref({jinja_string(names[1])}) }}}}"
    return None


def _brief(failures: Sequence[Failure], judgement: Judgement) -> Iterator[str]:
    yield f"# Incident: {judgement.verdict.label.replace('_', ' ')}\n"
    yield from (f"- {in_markdown(describe_failure(failure))}" for failure in failures[:5])
    yield f"\n{in_markdown(judgement.message)} `hold_plan.json` lists every one.\n"
    by_owner: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in (each for each in judgement.impact if each.action != "continue"):
        for owner in entry.owners or ("No owner",):
            by_owner[owner][entry.action or ""].append(entry.name)
    urgent = sorted(by_owner, key=lambda o: (-len(by_owner[o].get("quarantine", ())), o))
    for owner in urgent[:_BRIEF_OWNERS]:
        duties = (
            f"{action.replace('_', ' ')} {listed([as_code(name) for name in names])}"
            for action in reversed(RANK)
            if (names := by_owner[owner].get(action))
        )
        yield f"- **{in_markdown(owner)}**: {'; '.join(duties)}"
    if others := urgent[_BRIEF_OWNERS:]:
        yield f"- Also {in_markdown(listed(others))}"
    if judgement.details["dbt_held"]:
        yield f"\nWith `selectors.yml` in the dbt project: `dbt build --selector {SELECTOR}`"
