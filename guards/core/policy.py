"""A team's policy: the settings that guards decide under. Stored as TOML, version 1."""

from datetime import date
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from guards.core.verdict import MAX_SCORE, Outcome

Points = Annotated[int, Field(ge=0, le=MAX_SCORE)]
Hours = Annotated[int, Field(gt=0, le=24 * 366 * 10)]
WriteKind = Literal[
    "tag_definition", "property_definition", "document", "properties", "description", "tag",
    "tag_removal", "incident", "incident_resolution", "webhook", "message", "property_removal",
    "description_removal", "annotation", "annotation_removal",
]  # fmt: skip
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Section(BaseModel):
    # A misspelt key must not silently leave a default in force.
    model_config = ConfigDict(frozen=True, extra="forbid")


class RuleOverride(Section):
    severity: Outcome | None = None
    points: Points | None = None


class Waiver(Section):
    rule: Text
    subject: Text | None = None
    """The URN whose finding is waived; without it, every finding of the rule."""
    reason: Text
    expires: date
    """The last day on which it holds, in UTC."""


class ChangePolicy(Section):
    block_at: Points = 70
    review_at: Points = 30
    max_evidence_age_hours: Hours = 24
    passport_hours: Hours = 24
    raise_incident: bool = False
    """Whether approving a migration also opens an incident, to track it until it is done."""

    @model_validator(mode="after")
    def _review_comes_before_block(self) -> Self:
        if self.review_at > self.block_at:
            raise ValueError("`review_at` must not be above `block_at`")
        return self


class ImpactPolicy(Section):
    clear_basis: Literal["lineage", "sql"] = "lineage"
    """With `sql`, recorded column lineage alone never clears a table."""


class GatePolicy(Section):
    may_accept: tuple[Text, ...] = ("*",)
    """Patterns for the rules whose findings an author may accept with a comment."""


class SensitivePolicy(Section):
    labels: tuple[Text, ...] = (
        "pii", "phi", "pci", "gdpr", "hipaa", "ccpa", "sensitive", "confidential", "restricted",
        "personal data", "personal information", "personally identifiable",
    )  # fmt: skip
    """URNs, or words to look for in the names of tags and terms."""


class IncidentPolicy(Section):
    staging_labels: tuple[Text, ...] = ("staging",)
    staging_names: tuple[Text, ...] = ("stg_*", "staging_*")
    """Patterns for the last part of a table's name, in any letter case."""
    critical_labels: tuple[Text, ...] = ("critical", "tier 1")
    dbt_warnings: Literal["low", "high", "ignore"] = "low"
    """The severity of a dbt test that only warned."""
    rerun_assertions: bool = True
    """Whether those on the failed columns must have run again since the containment."""
    tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 0.005
    """How far a repaired number, and the total of them, may be from the trusted one."""


class DriftPolicy(Section):
    """A workflow's points when the one to run is chosen."""

    in_closure: Points = 10
    critical: Points = 20
    missing_field: Points = 40


class ExplainPolicy(Section):
    """What settling one unknown asset is worth, when missing evidence is ranked."""

    asset: Points = 1
    dashboard: Points = 2
    critical: Points = 5


class LeasePolicy(Section):
    valid_hours: Hours = 24 * 30
    require_trusted_signer: bool = False


class ApprovalPolicy(Section):
    expires_after_hours: Hours = 72
    second_person: bool = False
    """Whether the approver must be someone other than the requester."""
    pre_approved: tuple[WriteKind, ...] = ()
    """An event's writes are applied without a person if each is of one of these kinds."""


class WritebackPolicy(Section):
    allow: tuple[Text, ...] = ("*",)
    """Patterns for the URNs of the assets that may be marked."""
    kinds: tuple[WriteKind, ...] = get_args(WriteKind)


class Policy(Section):
    version: Literal[1] = 1
    change: ChangePolicy = ChangePolicy()
    impact: ImpactPolicy = ImpactPolicy()
    gate: GatePolicy = GatePolicy()
    sensitive: SensitivePolicy = SensitivePolicy()
    incident: IncidentPolicy = IncidentPolicy()
    drift: DriftPolicy = DriftPolicy()
    explain: ExplainPolicy = ExplainPolicy()
    lease: LeasePolicy = LeasePolicy()
    approval: ApprovalPolicy = ApprovalPolicy()
    writeback: WritebackPolicy = WritebackPolicy()
    rules: dict[str, RuleOverride] = {}
    waivers: tuple[Waiver, ...] = ()
