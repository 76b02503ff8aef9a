"""The checks of a package, made from its files as they were written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Final

from guards.builders.migration.consumers import Consumer
from guards.builders.migration.draft import UNDO_CONTRACT, UNDO_EXPAND, PackageDraft
from guards.builders.migration.sample.scripts import STAGED, translate_script
from guards.builders.migration.sample.stand_in import stand_in_contract, stand_in_expand
from guards.builders.migration.sample.tables import NoSampleError, create_sample
from guards.builders.migration.sample.trials import ConsumerTrial, definition_query, trial_of
from guards.core.verdict import Check
from guards.core.words import counted, listed
from guards.jobs.change.proof.one_step import prove_one_step
from guards.jobs.change.proof.sabotage import SABOTAGE, sabotage
from guards.jobs.change.proof.walkthrough import (
    BUILDS,
    ORIGINAL,
    PARITY,
    ROLLBACK,
    UNSEEN,
    RewrittenReader,
    Script,
    Walkthrough,
)
from guards.probes import (
    Executor,
    QueryError,
    count_rows,
)
from guards.sql.parsing import UnresolvedSqlError
from guards.sql.relations import KnownTable
from guards.sql.statement import Source
from guards.sql.translation import ParsedQuery, translate_query

IN_WAREHOUSE: Final = Check("warehouse", "not_run", "Warrant runs nothing in the warehouse")
ONLY_IN_POSTGRES: Final = "only PostgreSQL can run the scripts: set WARRANT_WAREHOUSE_URL"
_OF_THE_TABLE: Final = (BUILDS, PARITY, ROLLBACK)
_MODEL: Final = "compat"


def prove_package(executor: Executor, draft: PackageDraft, files: Mapping[str, str]) -> list[Check]:
    names = [BUILDS, PARITY, *map(_check_name, draft.consumers), ROLLBACK, SABOTAGE]
    if not draft.migration.is_staged:
        names = [BUILDS, ROLLBACK]
    proof = _Proof(executor, draft, files)
    unreached = "the migration does not build"
    try:
        if draft.migration.obstacle:
            unreached = f"the package has no SQL, since {draft.migration.obstacle}"
        elif draft.migration.is_staged:
            proof.run()
        elif draft.route.stages and draft.migration.is_postgres_table:
            unreached = ONLY_IN_POSTGRES
        elif draft.route.stages:
            proof.checks = {check.name: check for check in prove_one_step(executor, draft, files)}
        else:
            unreached = f"the table is changed by hand, since {draft.route.reason}"
    except NoSampleError as error:
        unreached = f"no rows could be generated: {error}"
    except (UnresolvedSqlError, QueryError) as error:
        unreached = f"the package cannot be run in {executor.engine}: {error}"
    checks = (proof.checks.get(name, Check(name, "not_run", unreached)) for name in names)
    return [c if c.state == "not_run" else replace(c, engine=executor.engine) for c in checks]


class _Proof:
    def __init__(self, executor: Executor, draft: PackageDraft, files: Mapping[str, str]) -> None:
        self.checks: dict[str, Check] = {}
        self._executor = executor
        self._draft = draft
        self._migration = draft.migration
        self._files = files
        self._passes: dict[str, str] = {}
        """What to say of each check that is run, if it finds no fault."""

    def run(self) -> None:
        trials, definitions = list(self._trials()), self._definitions()
        queries = [*(trial.before for trial in trials), *definitions[:1]]
        names = create_sample(self._executor, self._migration, queries).names
        script = self._script(definitions, names)
        script = replace(script, readers=list(self._readers(trials, names)))
        faults = Walkthrough(self._executor, self._migration, script).run()
        for name, detail in self._passes.items():
            if name in faults:
                self.checks[name] = Check(name, "fail", faults[name])
            elif BUILDS not in faults:
                self.checks[name] = Check(name, "pass", detail)
        if BUILDS in faults:
            self.checks[BUILDS] = Check(BUILDS, "fail", faults[BUILDS])
        elif faults.keys() & self._passes:
            self._skip([SABOTAGE], "the migration already fails without it")
        else:
            self.checks[SABOTAGE] = sabotage(self._executor, self._migration, script, self._passes)

    def _trials(self) -> Iterator[ConsumerTrial]:
        for consumer in self._draft.consumers:
            name = _check_name(consumer)
            if not consumer.rewrite:
                self._skip([name], f"left to its owner: {consumer.obstacle}")
                continue
            try:
                yield trial_of(consumer, self._files[consumer.path], self._migration)
            except UnresolvedSqlError as error:
                self._skip([name], f"its SQL {error}")

    def _definitions(self) -> list[ParsedQuery]:
        """Return a model or a view as it is today, then as each delivered file has it."""
        route = self._draft.route
        if route.kind == "by_hand":
            self._skip(_OF_THE_TABLE, f"the table is changed by hand, since {route.reason}")
        elif self._migration.is_postgres_table:
            self._skip(_OF_THE_TABLE, ONLY_IN_POSTGRES)
        elif route.stages and route.kind != "table":
            texts = [route.stages.undo_expand, *self._stage_files()]
            try:
                return [definition_query(text, self._migration, route) for text in texts]
            except UnresolvedSqlError as error:
                self._skip(_OF_THE_TABLE, f"the table's own SQL {error}")
        return []

    def _script(self, definitions: Sequence[ParsedQuery], names: Mapping[str, str]) -> Script:
        migration, draft = self._migration, self._draft
        stages: list[list[str]] = []
        if definitions and self._fills_original(definitions[0].sql(names)):
            rebuild = f"CREATE OR REPLACE TABLE {STAGED} AS "
            stages = [[rebuild + query.sql(names)] for query in definitions[1:]]
        else:
            self._executor.execute(
                f"CREATE OR REPLACE TABLE {ORIGINAL} AS FROM {names[migration.urn]}"
            )
            if draft.route.kind == "table" and not migration.is_postgres_table:
                stages = [list(translate_script(t, migration)) for t in self._stage_files()]
        if stages:
            self._passes |= self._table_passes()
        else:
            stages = [stand_in_expand(migration), stand_in_contract(migration), [], []]
        model, parity_test = map(self._own_query, (draft.model_path, draft.parity_path))
        is_stored = draft.route.kind == "table"
        expand, contract, undo_contract, undo_expand = stages
        return Script(
            expand, contract, undo_contract, undo_expand, model, parity_test, (), is_stored
        )

    def _fills_original(self, sql: str) -> bool:
        problem = self._problem_filling(ORIGINAL, sql)
        if problem:
            self._skip(_OF_THE_TABLE, f"the table's own SQL {problem}")
        return not problem

    def _readers(
        self, trials: Sequence[ConsumerTrial], names: Mapping[str, str]
    ) -> Iterator[RewrittenReader]:
        today, staged = ({**names, self._migration.urn: table} for table in (ORIGINAL, STAGED))
        for number, trial in enumerate(trials):
            check, expected = _check_name(trial.consumer), f"expected_{number}"
            if problem := self._problem_filling(expected, trial.before.sql(today)):
                self._skip([check], f"even before the edit, its SQL {problem}")
                continue
            detail = f"{counted(count_rows(self._executor, expected), 'row')} after each stage"
            if trial.emptied:
                detail += f", apart from {listed(trial.emptied)}, now NULL"
            if trial.is_compiled:
                detail += "; its compiled form was run, since only dbt can render the template"
            elif "is_incremental" in trial.consumer.source.text:
                detail += "; it was run as a full refresh"
            self._passes[check] = detail
            yield RewrittenReader(check, trial.after.sql(staged), expected, trial.emptied)

    def _problem_filling(self, table: str, sql: str) -> str:
        try:
            self._executor.execute(f"CREATE OR REPLACE TABLE {table} AS {sql}")
        except QueryError as error:
            return f"does not run in {self._executor.engine}: {error}"
        if count_rows(self._executor, table):
            return ""
        return "returns none of the generated rows, so they would prove nothing"

    def _table_passes(self) -> dict[str, str]:
        migration = self._migration
        rows = counted(count_rows(self._executor, ORIGINAL), "generated row")
        is_keyless = migration.operation == "drop" and not migration.key
        if is_keyless and self._draft.route.kind == "table":
            restored = "the columns and their types return; with no key, the dropped values do not"
        else:
            restored = "the columns, their types and their values return"
        if self._draft.route.kind == "table":
            restored += f"; {UNSEEN}"
        return {
            BUILDS: f"each stage and the dbt model ran on {rows}, translated for DuckDB",
            PARITY: "every value is kept" if migration.new else "every other value is kept",
            ROLLBACK: restored,
        }

    def _own_query(self, path: str) -> str:
        migration = self._migration

        def resolve(parts: Sequence[str]) -> KnownTable | None:
            if parts[-1] == self._draft.model_name:
                return KnownTable(_MODEL, migration.columns)
            return migration.resolve(None, parts)

        source = Source(self._files[path], migration.dialect, is_template=True)
        return translate_query(source, resolve).sql({migration.urn: STAGED, _MODEL: _MODEL})

    def _stage_files(self) -> list[str]:
        paths = (self._draft.expand_path, self._draft.contract_path, UNDO_CONTRACT, UNDO_EXPAND)
        return [self._files[path] for path in paths]

    def _skip(self, names: Sequence[str], reason: str) -> None:
        self.checks |= {name: Check(name, "not_run", reason) for name in names}


def _check_name(consumer: Consumer) -> str:
    return f"same rows: {consumer.name}"
