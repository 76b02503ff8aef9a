"""Write me a dbt model that does this."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Final

from pydantic import TypeAdapter

from agent_graph.adapters.inputs import validated
from agent_graph.adapters.output import read_manifest, write_texts
from agent_graph.datahub.discovery import Discovery
from agent_graph.datahub.reader import Reader
from agent_graph.executors.duckdb_executor import open_duckdb
from agent_graph.jobs.job import Job
from agent_graph.jobs.lease_tables import find_tables, read_leased, signed_lease
from agent_graph.jobs.model_drafting import REPLY_TOKENS, ask_for_draft, offered_tables
from agent_graph.planner.model.ollama import Ollama
from agent_graph.runtime.context import Context
from agent_graph.runtime.request import Request
from guards.builders.model_files import model_name, model_sql, schema_yml
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.errors import InputError, UnavailableError
from guards.core.manifest import MANIFEST_NAME, Artifact, Package
from guards.core.plan import Step
from guards.core.policy import Policy, Section, Text
from guards.jobs.lease.terms import LeaseIndex
from guards.jobs.lease.usage import find_uses
from guards.jobs.model.draft import Attempt, DraftTrial, ModelDraft
from guards.jobs.model.judge import LABELS, draft_of, judge_model
from guards.jobs.model.rules import RULES
from guards.jobs.model.trial import run_trial
from guards.records.warrants.readable import text_sha256
from guards.records.warrants.record import LEASE_SUFFIX
from guards.sql.parsing import UnresolvedSqlError

MOST_DRAFTS: Final = 3
TRIAL_SECONDS: Final = 20
_MOST_FINDINGS: Final = 8
_MOST_QUOTED: Final = 3000


class Inputs(Section):
    sql: Text | None = None


class ModelStep(Step):
    job: str = "model"
    description: str | None = None
    """What the model should do, in the user's words."""


class ModelJob(Job[ModelStep]):
    step = ModelStep
    labels = LABELS
    rules = RULES
    builds_unasked = True

    def observe(
        self, step: ModelStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        if not (step.description or "").strip():
            raise InputError("the description is empty: say what the model should do")
        observer = _DraftObserver(policy, context)
        if path := validated(Inputs, request.inputs, "the request").sql:
            evidence = observer.examine(PurePath(path).stem, context.read_text(path), step.datasets)
        else:
            evidence = _drafted(step, observer, context)
        return replace(evidence, facts={**evidence.facts, "out": request.out})

    def judge(self, case: Case) -> Judgement:
        return judge_model(case)

    def build(self, case: Case, judgement: Judgement, context: Context) -> Package | None:
        draft = draft_of(case)
        if judgement.verdict.outcome == "block" or draft.statement is None:
            return None
        name, sql = draft.attempt.name, model_sql(draft, draft.statement)
        if out := case.facts["out"]:
            context.exchanges.exchange("folder", out, lambda: _refuse_if_taken(out, name, context))
        file = Artifact(f"{name}.sql", text_sha256(sql.encode()))
        uses = find_uses(draft.attempt.sql, draft.bound, draft.catalog.tables)
        texts = {
            file.path: sql,
            file.path + LEASE_SUFFIX: signed_lease(draft.catalog.lease(file, uses), case, context),
            "schema.yml": schema_yml(draft, name, ModelStep.of(case.plan).description or ""),
        }
        write_texts(context.staging, texts)
        return Package(dict.fromkeys(texts, judgement.sources), {"model": name})

    def out_folder(self, judgement: Judgement) -> str:
        # Not `models`: dbt would build a draft that nobody has read yet.
        return f"drafts/{judgement.details['model']}"


class _DraftObserver:
    """Observes what the guards need of each draft, sharing the catalog's reads between drafts."""

    def __init__(self, policy: Policy, context: Context) -> None:
        self.policy, self._context = policy, context
        self.discovery = Discovery(context.tools, context.gms)
        self._reader = Reader(context.gms)

    def examine(self, name: str, sql: str, given: Sequence[str]) -> Evidence:
        try:
            bound = find_tables(sql, given, self.discovery)[1]
        except UnresolvedSqlError:  # The guards say so.
            bound = {}
        read_leased(self._reader, bound.values())
        self._reader.read_health(bound.values())
        snapshot = self._reader.snapshot()
        attempt = Attempt(name, sql, tuple(bound.items()))
        draft = ModelDraft(attempt, LeaseIndex(snapshot), self.policy)
        trial = self._try(draft) if draft.reads else None
        attempt = replace(attempt, name=model_name(name, draft), trial=trial)
        return Evidence(snapshot, {"draft": plain(attempt)})

    def _try(self, draft: ModelDraft) -> DraftTrial:
        def run() -> object:
            with open_duckdb(TRIAL_SECONDS) as executor:
                return plain(run_trial(executor, draft))

        self._context.progress("Running the draft on fixtures")
        # Recorded, since whether it ends in time depends on the machine.
        ran = self._context.exchanges.exchange("sandbox", draft.attempt.sql, run)
        return TypeAdapter(DraftTrial).validate_python(ran)


def _drafted(step: ModelStep, observer: _DraftObserver, context: Context) -> Evidence:
    """Return the first draft that the guards accept, or else the last."""
    ollama = Ollama(context.exchanges, context.settings, REPLY_TOKENS)
    if not (status := ollama.status()).ready:
        raise UnavailableError(
            f"drafting needs a model, whichever planner is set, and {status.message}: give your "
            f"own draft with --sql FILE, or {status.remedy}",
            code="no_model",
        )
    description, now, rejected = step.description or "", context.now(), None
    tables = offered_tables(description, step.datasets, observer.discovery)
    for number in range(1, MOST_DRAFTS + 1):
        context.progress(f"Asking the model for draft {number}")
        reply = ask_for_draft(ollama, description, tables, rejected)
        evidence = observer.examine(reply.name, reply.sql, [table.urn for table in tables])
        case = Case(step, evidence.snapshot, observer.policy, now, evidence.facts)
        faults = [f.message for f in judge_model(case).verdict.findings if f.severity != "pass"]
        if not faults:
            break
        rejected = {"sql": reply.sql[:_MOST_QUOTED], "findings": faults[:_MOST_FINDINGS]}
    return replace(evidence, facts={**evidence.facts, "number": number})


def _refuse_if_taken(out: str, name: str, context: Context) -> None:
    """A package replaces the one before it, and that must not cost the user another model."""
    earlier = read_manifest(context.workdir / out / MANIFEST_NAME)
    if earlier and earlier.details.get("model") != name:
        message = f"`{out}` holds the files of another run: give each model its own --out"
        raise InputError(message, code="file_exists")


JOB = ModelJob()
