"""One file a rule. Adding a rule is a file, a line here, and a row in docs/rules.md."""

from typing import Final

from guards.core.rules import Rule
from guards.jobs.change.change import ResolvedChange
from guards.jobs.change.rules.breaking_lineage import breaking_lineage
from guards.jobs.change.rules.changed_logic import changed_logic
from guards.jobs.change.rules.counted_rows import rows_in_the_way, rows_not_counted
from guards.jobs.change.rules.database_dependents import (
    database_refuses,
    lost_with_column,
    named_in_database,
    retyped_in_function,
)
from guards.jobs.change.rules.evidence_gap import evidence_gap
from guards.jobs.change.rules.final_model import final_model
from guards.jobs.change.rules.foreign_key import foreign_key
from guards.jobs.change.rules.key_column import key_column
from guards.jobs.change.rules.missing_owner import missing_owner
from guards.jobs.change.rules.name_taken import name_taken
from guards.jobs.change.rules.named_in_dbt import named_in_dbt
from guards.jobs.change.rules.no_assertion import no_assertion
from guards.jobs.change.rules.observed_queries import observed_queries
from guards.jobs.change.rules.open_incident import open_incident
from guards.jobs.change.rules.required_column import required_column
from guards.jobs.change.rules.retype_under_view import retype_under_view
from guards.jobs.change.rules.sensitive_data import sensitive_data
from guards.jobs.change.rules.stale_evidence import stale_evidence
from guards.jobs.change.rules.unknown_consumer import unknown_consumer

RULES: Final[tuple[Rule[ResolvedChange], ...]] = (
    Rule("name-taken", name_taken, "block", fixed=True),
    Rule("open-incident", open_incident, "block", 50),
    Rule("breaking-lineage", breaking_lineage, "block", 35),
    Rule("named-in-dbt", named_in_dbt, "block"),
    Rule("retype-under-view", retype_under_view, "block"),
    Rule("database-refuses", database_refuses, "block"),
    Rule("named-in-database", named_in_database, "block"),
    Rule("rows-in-the-way", rows_in_the_way, "block"),
    Rule("rows-not-counted", rows_not_counted, "review"),
    Rule("lost-with-column", lost_with_column, "review"),
    Rule("retyped-in-function", retyped_in_function, "review"),
    Rule("changed-logic", changed_logic, "review"),
    Rule("final-model", final_model, "review"),
    Rule("unknown-consumer", unknown_consumer, "review", floor="review"),
    Rule("evidence-gap", evidence_gap, "review", fixed=True),
    Rule("foreign-key", foreign_key, "review"),
    Rule("key-column", key_column, "review"),
    Rule("required-column", required_column, "review"),
    Rule("stale-evidence", stale_evidence, points=30),
    Rule("sensitive-data", sensitive_data, points=25),
    Rule("observed-queries", observed_queries, points=20),
    Rule("missing-owner", missing_owner, points=15),
    Rule("no-assertion", no_assertion, points=10),
)

# These lose no column and no table, so how well the table is looked after does not weigh on them.
_ONLY: Final = {
    "add": ("name-taken", "breaking-lineage", "evidence-gap"),
    "require": (
        "required-column",
        "rows-in-the-way",
        "rows-not-counted",
        "open-incident",
        "evidence-gap",
    ),
    "recompute": ("changed-logic", "final-model", "evidence-gap"),
}


def rules_for(change: ResolvedChange) -> list[Rule[ResolvedChange]]:
    operation = "add" if change.is_new and change.operation != "require" else change.operation
    return [rule for rule in RULES if operation not in _ONLY or rule.id in _ONLY[operation]]
