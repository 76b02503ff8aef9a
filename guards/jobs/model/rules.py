"""What a draft must satisfy. The messages also go back to the model, so each names its remedy."""

import re
from typing import Final

from sqlglot import exp

from guards.core.rules import Hits, Rule
from guards.core.urns import name_of
from guards.core.words import listed
from guards.jobs.lease.binding import warehouses
from guards.jobs.lease.usage import as_written, unknown_columns
from guards.jobs.model.draft import ModelDraft
from guards.sql.parsing import name_parts

_PLAIN_NAME: Final = re.compile(r"(?!_col_\d+$)[a-z_][a-z0-9_]*")


def not_one_query(draft: ModelDraft) -> Hits:
    if draft.statement is None:
        yield "", f"the draft {draft.problem}: write one read-only SELECT"


def unknown_table(draft: ModelDraft) -> Hits:
    for table in draft.unknown_tables:
        if not isinstance(table.this, exp.Identifier):
            yield "", "the draft selects from a function: read only tables of the catalog"
        else:
            name = name_parts(table)
            lack = "has no schema in" if name in draft.bound else "is not a live table in"
            yield draft.bound.get(name, ""), f"`{as_written(name)}` {lack} the catalog"
    if draft.statement and not (draft.bound or draft.unknown_tables):
        yield "", "the draft reads no table: select from a table of the catalog"


def several_warehouses(draft: ModelDraft) -> Hits:
    places = [warehouses(draft.catalog.members(urn)) for urn in draft.bound.values()]
    if (known := list(filter(None, places))) and not set.intersection(*known):
        yield "", f"its tables are in {listed(sorted(set.union(*known)))}: read one warehouse"


def unknown_column(draft: ModelDraft) -> Hits:
    if draft.statement and draft.problem:
        names = unknown_columns(draft.attempt.sql, draft.bound, draft.catalog.tables)
        yield from (("", f"the catalog has no column `{name}` in these tables") for name in names)
        if not names:
            yield "", f"the draft {draft.problem}: use plain joins and qualified columns"


def unnamed_column(draft: ModelDraft) -> Hits:
    outputs, trial = draft.reads.outputs if draft.reads else {}, draft.attempt.trial
    for position, name in enumerate(outputs, 1):
        if not _PLAIN_NAME.fullmatch(name):
            yield "", f"column {position} of the result has no plain name: give it one with AS"
    if trial and trial.columns > len(outputs):
        yield "", "two columns of the result have one name: rename or drop one"


def deprecated_asset(draft: ModelDraft) -> Hits:
    for urn in sorted(set(draft.bound.values())):
        notes = [m.deprecation for m in draft.catalog.members(urn) if m.deprecation is not None]
        if notes:
            yield urn, ": ".join(filter(None, (f"`{name_of(urn)}` is deprecated", max(notes))))
    for urn, name in sorted(draft.reads.columns if draft.reads else ()):
        if any(column.deprecated for column in draft.columns((urn, name))):
            yield urn, f"the column `{name}` of `{name_of(urn)}` is deprecated"


def sensitive_column(draft: ModelDraft) -> Hits:
    for urn, name in sorted(draft.reads.columns if draft.reads else ()):
        if draft.columns((urn, name)) and (labels := draft.sensitive((urn, name))):
            yield urn, f"it reads `{name}` of `{name_of(urn)}`, marked {listed(sorted(labels))}"


def does_not_run(draft: ModelDraft) -> Hits:
    trial = draft.attempt.trial
    if draft.reads and (trial is None or trial.error):
        yield "", f"it does not run on generated rows: {trial.error if trial else 'not tried'}"


def evidence_unread(draft: ModelDraft) -> Hits:
    yield from ((gap.subject, gap.message) for gap in draft.catalog.snapshot.gaps)


RULES: Final[tuple[Rule[ModelDraft], ...]] = (
    Rule("not-one-query", not_one_query, "block", fixed=True),
    Rule("unknown-table", unknown_table, "block", fixed=True),
    Rule("unknown-column", unknown_column, "block", fixed=True),
    Rule("unnamed-column", unnamed_column, "block", fixed=True),
    Rule("evidence-unread", evidence_unread, "block", fixed=True),
    Rule("several-warehouses", several_warehouses, "block"),
    Rule("deprecated-asset", deprecated_asset, "block"),
    Rule("does-not-run", does_not_run, "block"),
    Rule("sensitive-column", sensitive_column),
)
