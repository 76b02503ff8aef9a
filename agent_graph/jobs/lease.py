"""Does the metadata that this code relied on still hold?"""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any, Final

from agent_graph.adapters.inputs import validated
from agent_graph.adapters.lease_files import (
    check_count,
    leased_sha256,
    read_leases,
    relative,
)
from agent_graph.adapters.output import write_texts
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.reader import Reader
from agent_graph.datahub.records import document_of
from agent_graph.jobs.job import Job
from agent_graph.jobs.lease_tables import find_tables, read_leased, signed_lease
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from agent_graph.runtime.warrants.keys import trusted_keys
from agent_graph.runtime.warrants.signing import notice_path
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import InputError, UnavailableError
from guards.core.manifest import Artifact, Package
from guards.core.plan import Step
from guards.core.policy import Policy, Section, Text
from guards.core.words import listed
from guards.impact.tables import Tables
from guards.jobs.lease.judge import LABELS, judge_leases, judge_taking, uses_in
from guards.jobs.lease.lease import open_lease
from guards.jobs.lease.proposal import propose_lease
from guards.jobs.lease.rules import RULES
from guards.jobs.lease.terms import LeaseIndex
from guards.jobs.lease.usage import Use, as_written, find_uses, unknown_columns
from guards.records.warrants.envelope import InvalidWarrantError
from guards.records.warrants.record import LEASE_SUFFIX, withdrawal_urn
from guards.records.writeback.plan import Proposal
from guards.sql.parsing import Name, UnresolvedSqlError

_ASKS_TO_TAKE: Final = re.compile(
    r"\b(?:(?:re)?take|create|record|renew|make)(?: \w+){0,2} leases?\b|^\s*lease\b", re.IGNORECASE
)


class Inputs(Section):
    take: tuple[Text, ...] = ()
    leases: tuple[Text, ...] = ()


class LeaseStep(Step):
    job: str = "lease"
    leases: tuple[str, ...] = ()
    """To verify. Each is a lease, the file that it covers, or a folder."""

    unlisted = frozenset({"leases"})


class LeaseJob(Job[LeaseStep]):
    step = LeaseStep
    labels = LABELS
    takes_any_asset = True
    rules = RULES
    builds_unasked = True

    def observe(
        self, step: LeaseStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        stated = request.inputs or request.named(_stated_in(request.goal or ""))
        inputs = validated(Inputs, stated, "the request")
        if not inputs.take:
            return _observe_leases(inputs.leases or step.leases or (".",), step.datasets, context)
        if request.out or request.delivery:
            raise InputError("a lease goes beside its file: leave out --out and --git-repo")
        return _observe_files(inputs.take, step.datasets, context)

    def judge(self, case: Case) -> Judgement:
        return judge_taking(case) if "files" in case.facts else judge_leases(case)

    def build(self, case: Case, judgement: Judgement, context: Context) -> Package | None:
        index, evidence, beside = LeaseIndex(case.snapshot), {}, {}
        for number, file in enumerate(case.facts.get("files", ())):
            covered = Artifact(PurePosixPath(file["path"]).name, file["sha256"])
            record, path = index.lease(covered, uses_in(file["uses"])), file["path"] + LEASE_SUFFIX
            evidence[path], beside[path] = tuple(file["uses"]), str(number)
            write_texts(context.staging, {str(number): signed_lease(record, case, context)})
        return Package(evidence, beside=beside) if beside else None

    def propose(
        self, case: Case, judgement: Judgement, artifacts: Sequence[Artifact]
    ) -> Proposal | None:
        return None if "files" in case.facts else propose_lease(case, judgement)


def _stated_in(goal: str) -> dict[str, Any]:
    files = re.findall(r"[\w./-]+\.(?:(?i:sql|py)|lease\.json)\b(?!\.\w)", goal)
    if not _ASKS_TO_TAKE.search(goal):
        return {"leases": files}
    if not files:
        raise InputError("a lease covers a file: name it, as in `warrant lease take FILE`")
    return {"take": files}


def _observe_leases(paths: Sequence[str], only: Sequence[str], context: Context) -> Evidence:
    exchange = context.exchanges.exchange
    leases, urns, ids = [], set[str](), set[str]()
    for lease in exchange("leases", paths, lambda: read_leases(context.workdir, paths)):
        with suppress(InvalidWarrantError):  # The guards say so, whatever it was about.
            issued, terms = open_lease(lease["text"])
            if only and terms.urns.isdisjoint(only):
                continue
            urns |= terms.urns
            ids.add(issued.record.id)
        leases.append(lease)
    if not leases:
        message = "no lease here relies on that dataset: run `warrant lease take FILE`"
        raise InputError(message, code="no_lease")
    reader = Reader(context.gms)
    read_leased(reader, urns)
    reader.read_health(urns)
    facts = {
        "leases": leases,
        "trusted": exchange("key", "trusted", lambda: sorted(trusted_keys(context.settings))),
        "withdrawn": _withdrawn(sorted(ids), context),
    }
    return Evidence(reader.snapshot(), facts)


def _withdrawn(ids: list[str], context: Context) -> list[str]:
    def kept_here() -> list[str]:
        return [id for id in ids if notice_path(context.settings.home, id).exists()]

    notices = {withdrawal_urn(id): id for id in ids}
    stored = context.gms.batch_get("document", list(notices), ["documentInfo"]) if ids else ()
    published = [notices[entity["urn"]] for entity in stored if document_of(entity) is not None]
    return sorted({*published, *context.exchanges.exchange("withdrawals", ids, kept_here)})


def _observe_files(paths: Sequence[str], given: Sequence[str], context: Context) -> Evidence:
    discovery, reader = Discovery(context.tools, context.gms), Reader(context.gms)
    files = context.exchanges.exchange("hashes", paths, lambda: _hashes(paths, context))
    texts = {path: context.read_text(path) if _is_sql(path) else "" for path in files}
    found = {path: _tables_in(path, texts[path], given, discovery) for path in files}
    named = {urn for bound, _ in found.values() for urn in bound.values()}
    read_leased(reader, named.union(given))
    snapshot = reader.snapshot()
    if snapshot.gaps:
        raise UnavailableError(f"no lease was taken, since {snapshot.gaps[0].message}: try again")
    if gone := [urn for urn in given if snapshot.assets[urn].presence != "live"]:
        raise InputError(f"`{gone[0]}` is soft-deleted in the catalog: name a live table")
    tables = Tables(snapshot.assets)
    facts: list[dict[str, Any]] = []
    for path, digest in sorted(files.items()):
        bound, is_whole = found[path]
        if unknown := unknown_columns(texts[path], bound, tables):
            message = f"`{path}` uses {listed(unknown)}, which the catalog does not have"
            raise InputError(f"{message}: correct the SQL, or re-ingest", code="unknown_column")
        # A dataset that was given to settle one file's name is not forced on the other files.
        uses = {urn: Use() for urn in given if not (is_whole and urn in named)}
        uses |= find_uses(texts[path], bound, tables)
        facts.append({"path": path, "sha256": digest, "uses": plain(uses)})
    return Evidence(snapshot, {"files": facts})


def _is_sql(path: str) -> bool:
    return path.lower().endswith(".sql")


def _hashes(paths: Sequence[str], context: Context) -> dict[str, str]:
    check_count(len(paths))
    hashes = {}
    for name in paths:
        digest = leased_sha256(context.workdir / name)
        if digest is None or name.endswith(LEASE_SUFFIX):
            raise InputError(f"`{name}` is not a file that can be leased: check the path")
        hashes[relative(context.workdir, context.workdir / name)] = digest
    # A trace sorts keys, and a replay must ask in the same order.
    return dict(sorted(hashes.items()))


def _tables_in(
    path: str, text: str, given: Sequence[str], discovery: Discovery
) -> tuple[dict[Name, str], bool]:
    """Return the file's tables, and whether its SQL alone accounts for what it reads."""
    try:
        (names, bound), problem = find_tables(text, given, discovery), "names no table in SQL"
    except UnresolvedSqlError as error:
        names, bound, problem = [], {}, str(error)
    if not (names or given):
        raise InputError(f"`{path}` {problem}: say what it relies on with --dataset")
    missing = [f"`{as_written(name)}`" for name in names if name not in bound]
    if missing and set(given) <= set(bound.values()):
        message = f"`{path}` reads {listed(missing)}, which no live dataset matches"
        raise InputError(f"{message}: check the name, or use --dataset", code="unknown_dataset")
    return bound, bool(names) and not missing


JOB = LeaseJob()
