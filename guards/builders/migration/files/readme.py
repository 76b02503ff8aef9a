"""The package's front page: the stages in order, the way back, and what ran where."""

from collections.abc import Collection, Iterator, Sequence

from guards.builders.migration.draft import UNDO_AT_ONCE, UNDO_CONTRACT, UNDO_EXPAND, PackageDraft
from guards.builders.migration.files.brief import headline
from guards.builders.migration.files.dbt_models import carried_constraints
from guards.builders.migration.scripts import Stages
from guards.core.case import Judgement
from guards.core.labels import matching_labels
from guards.core.markdown import as_code, in_markdown
from guards.core.words import counted, listed


def readme(drafts: Sequence[PackageDraft], judgement: Judgement, paths: Collection[str]) -> str:
    verdict = f"{as_code(judgement.verdict.label)}. {in_markdown(judgement.message)}"
    if len(drafts) == 1:
        [draft] = drafts
        how = "This package makes it in stages, and " if draft.migration.is_staged else ""
        opening = (
            f"Made in one step, this change is {verdict} {how}[brief.md](brief.md) says what "
            "each owner must do."
        )
        lines = [f"# {_title(draft)}", "", opening, *_sections(draft, paths, "##")]
        return "\n".join(lines) + "\n"
    lines = [
        f"# {len(drafts)} changes, in order",
        "",
        f"Made in one step, this set is {verdict} **Finish each change before you start the "
        "next**, since its SQL holds the edits of those before it. Roll back in reverse order.",
        "",
    ]
    for number, draft in enumerate(drafts, 1):
        brief = _link(draft, "brief.md")
        lines.append(f"{number}. {_title(draft)}. {brief} says what each owner must do.")
    for number, draft in enumerate(drafts, 1):
        own = [path.removeprefix(draft.folder) for path in paths if path.startswith(draft.folder)]
        lines += ["", f"## {number}. {_title(draft)}", *_sections(draft, own, "###")]
    return "\n".join(lines) + "\n"


def _title(draft: PackageDraft) -> str:
    title = headline(draft)
    return title[0].upper() + title[1:]


def _sections(draft: PackageDraft, paths: Collection[str], level: str) -> Iterator[str]:
    sections = {
        "In one statement": list(_at_once(draft)),
        "Stages": [
            f"{number}. **{name.title()}.** {text}"
            for number, (name, text) in enumerate(stages_in_words(draft).items(), 1)
        ],
        "Before you start": [f"- {caution}" for caution in _cautions(draft)],
        "Your dbt project": list(_project(draft, paths)),
        "Rollback": list(_rollback(draft)),
        "What runs where": list(_where(draft, paths)),
    }
    for heading, body in sections.items():
        if body:
            yield from ("", f"{level} {heading}", "", *body)


def _at_once(draft: PackageDraft) -> Iterator[str]:
    if draft.route.stages and draft.route.stages.at_once:
        yield (
            f"Nothing that the database or the catalog knows of would break, so "
            f"{_link(draft, draft.at_once_path)} is enough, and {_link(draft, UNDO_AT_ONCE)} "
            "undoes it. Use the stages instead if an application cannot switch at the same moment."
        )


def stages_in_words(draft: PackageDraft) -> dict[str, str]:
    migration, route = draft.migration, draft.route
    if not migration.is_staged:
        how = f"Run {_link(draft, draft.expand_path)}."
        if route.kind == "by_hand":
            how = f"Make the change by hand, since {in_markdown(route.reason)}."
        return {draft.first_stage: f"See to whatever the brief lists. {how}"}
    old, new = as_code(migration.old), as_code(migration.new)
    if migration.operation == "drop":
        first, move = f"Mark {old} as deprecated.", f"Take {old} out of its readers."
    else:
        typed = (
            f", of type {as_code(migration.change.to)}," if migration.operation == "retype" else ""
        )
        first, move = f"Add {new}{typed} beside {old}.", f"Move the readers to {new}."
    last = f"Once nothing reads {old}, drop it."
    if migration.keeps_name:
        move = f"Have the readers and writers of {old} take either type."
        last = f"Put {new} in the place of {old}, under that name."
    elif migration.is_postgres_table and migration.new:
        last = f"Once nothing but views uses {old}, give up that name."
    if route.kind == "by_hand":
        first += f" The table is changed by hand, since {in_markdown(route.reason)}."
    else:
        verb = "Replace the model's SQL with" if route.kind == "model" else "Run"
        first += f" {verb} {_link(draft, draft.expand_path)}."
        last += f" {verb} {_link(draft, draft.contract_path)}."
    if draft.rewritten:
        consumers = counted(len(draft.rewritten), "consumer")
        move += f" `{draft.folder}2_migrate/` has the new SQL of {consumers}."
    move += " The brief lists what is left to people."
    if migration.new and not migration.obstacle:
        first += f" From then on, {_link(draft, draft.parity_path)} must pass."
        last += " Delete the parity test."
    return {draft.first_stage: first, "migrate": move, "contract": last}


def _cautions(draft: PackageDraft) -> Iterator[str]:
    migration, change = draft.migration, draft.migration.change
    if not migration.is_staged:
        return
    old, new = as_code(migration.old), as_code(migration.new)
    snapshot, table = migration.snapshot, migration.tables.of(migration.urn)
    stages = draft.route.stages
    is_carried = stages and migration.is_postgres_table
    if stages and is_carried:
        yield from _postgres_cautions(draft, stages)
    elif draft.route.kind == "table":
        names = [
            in_markdown(snapshot.assets[u].title) for u in table.inputs if u in snapshot.assets
        ]
        fed = f" (it is fed by {listed(names)})" if names else ""
        writer = f"Whatever writes the table{fed}"
        both = " fill both columns from the first stage on, and must" if migration.new else ""
        yield f"{writer} must{both} stop writing {old} at the contract stage."
        if migration.new:
            yield f"Keys, indexes, defaults and grants on {old} are not copied to {new}."
    is_key = migration.column.is_key or any(migration.old in k.columns for k in table.foreign_keys)
    if is_key and not is_carried:
        yield f"{old} is part of a key. Move or remove that key by hand before the contract stage."
    labels = snapshot.column_labels(change.table.urn, migration.old)
    if sensitive := matching_labels(labels, change.case.policy.sensitive.labels):
        copy = new if migration.new else "any copy"
        names = [in_markdown(label.name) for label in sensitive]
        yield f"{old} is marked {listed(names)}. Give {copy} the same masking before it is filled."
    if migration.operation == "retype" and not migration.keeps_name:
        yield (
            f"The column ends up as {new}. Generated rows cannot show that every real value "
            "converts: only the parity test, run in the warehouse, can."
        )
        if not change.is_breaking:
            yield "The new type holds every value, so it can also be changed in place."
    if draft.route.kind == "model" and draft.route.stages:
        if "incremental" in draft.route.stages.expand:
            yield "The model is incremental: build it with `--full-refresh` at each stage."
        yield "If the model has an enforced contract, change its columns with each stage."
    tested = {constraint.evidence for constraint in carried_constraints(migration)}
    assertions = {a.urn: a for member in migration.members for a in member.assertions}
    for urn, assertion in sorted(assertions.items()):
        if migration.old.lower() in map(str.lower, assertion.columns) and not migration.keeps_name:
            fate = "Move it to the new column" if migration.new else "Remove it"
            copied = " The package has a copy as a dbt test." if urn in tested else ""
            yield f"The assertion {as_code(assertion.name or urn)} checks {old}. {fate}.{copied}"


def _postgres_cautions(draft: PackageDraft, stages: Stages) -> Iterator[str]:
    migration, old = draft.migration, as_code(draft.migration.old)
    yield (
        "Run each script with `psql -f`, as the table's owner, on PostgreSQL 13 or later. If one "
        "stops, as it does when it gets no lock, run it again."
    )
    if migration.live is None:
        yield (
            f"Warrant had no connection, so a script stops if it finds that something of {old}'s "
            "would be lost, such as an index. Then build the package with `WARRANT_WAREHOUSE_URL`."
        )
    for each in draft.left_to_owners:
        yield f"The contract stops while {in_markdown(each.title)} uses {old}: see to it by hand."
    yield from map(in_markdown, stages.cautions)


def _project(draft: PackageDraft, paths: Collection[str]) -> Iterator[str]:
    if patches := sorted(path for path in paths if path.startswith("patches/")):
        yield "From the project's own folder, apply each patch at its stage with `git apply`:"
        yield ""
        yield from (f"- {_link(draft, path)}" for path in patches)
        yield ""
        for place, why in draft.rename.by_hand.items() if draft.rename else ():
            yield from (f"Edit {as_code(place)} yourself, since {in_markdown(why)}.", "")
    elif draft.migration.project:
        yield "No file in the project needs an edit that Warrant can make."
        yield ""
    if draft.model_path in paths:
        yield (
            f"{_link(draft, draft.model_path)} and its tests, in `models/` and `tests/`, "
            "can be copied into your project after the first stage."
        )
        if "models/sources.yml" in paths:
            yield "Leave out `sources.yml` if you declare the source already."


def _rollback(draft: PackageDraft) -> Iterator[str]:
    if draft.route.kind == "by_hand":
        return
    if not draft.migration.is_staged:
        yield f"Run {_link(draft, draft.undo_path)}. Its first lines say what it cannot bring back."
        return
    verb = "use" if draft.route.kind == "model" else "run"
    yield f"1. If the contract stage is done, {verb} {_link(draft, UNDO_CONTRACT)}."
    views = [_link(draft, each.undo_path) for each in draft.rewritten if each.is_postgres_view]
    yield "2. Put back the consumers' earlier SQL" + (f": {', '.join(views)}." if views else ".")
    yield f"3. Then {verb} {_link(draft, UNDO_EXPAND)}."


def _where(draft: PackageDraft, paths: Collection[str]) -> Iterator[str]:
    migration = draft.migration
    if not any(path.endswith(".sql") for path in paths):
        yield "Nothing was run, since there is no SQL for this change."
        return
    dialect = f"{migration.dialect}'s dialect" if migration.dialect else "standard SQL"
    checks = "Warrant's checks run it in DuckDB, on generated rows, after sqlglot has translated it"
    if migration.is_postgres_table:
        checks = (
            "With a connection, Warrant's checks run the scripts in a throw-away PostgreSQL, on "
            "your schema with generated rows. The consumers are tried in DuckDB"
        )
    yield (
        f"The SQL to merge is in {dialect}, and **none of it has run in the warehouse**. "
        f"{checks}. The run's report says which passed."
    )
    if any(path.startswith("rehearsal/") for path in paths):
        yield ""
        folder = f"`{draft.folder}`" if draft.folder else "This folder"
        yield (
            f"{folder} is also a dbt project: `dbt build` runs in it with dbt-duckdb. It builds "
            "`models/` and `tests/` as they are. `rehearsal/` is for DuckDB alone: generated "
            "seeds, the table after the first stage, and translations of the consumers before and "
            "after their edits, with tests that the rows are the same."
        )


def _link(draft: PackageDraft, path: str) -> str:
    return f"[{in_markdown(draft.folder + path)}]({draft.folder}{path})"
