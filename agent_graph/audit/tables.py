"""The ledger's tables. A change to them needs a migration in `migrations/versions`."""

from typing import Any, Final, Literal

from sqlalchemy import JSON, String
from sqlmodel import Field, SQLModel

from guards.records.holds.states import HoldMove

LEDGER_FORMAT: Final = 3
"""Covers these tables and the state in the checkpoints. It names the latest migration."""

EventState = Literal["queued", "running", "retrying", "done", "dead"]


class Format(SQLModel, table=True):
    version: int = Field(primary_key=True)


class Run(SQLModel, table=True):
    id: str = Field(primary_key=True)
    started: str = Field(index=True)
    goal: str
    catalog: list[str] = Field(sa_type=JSON)
    """The embedded catalog's sources; empty for a live one."""
    gms_url: str | None = None
    workdir: str
    policy_path: str | None = None
    user: str
    job: str | None = None
    outcome: str | None = None
    """None until the run first stops."""
    verdict: str | None = None
    approval: str | None = None
    """`pending`, `approved` and so on, for a run that proposes writes."""
    report: str | None = None
    """The digest of the latest report, in the evidence table."""
    nodes: int | None = None
    """How many nodes had run when that report was made."""
    tables: str | None = None
    """The names of those that the run is about, one a line."""
    expires: str | None = None
    """When its writes can no longer be approved."""


class Move(SQLModel, table=True):
    """What one step last did to the hold that an incident stands for."""

    incident: str = Field(primary_key=True)
    step: str = Field(primary_key=True, index=True)
    job: str
    move: HoldMove = Field(sa_type=String)
    by: str | None = None
    at: str | None = None


class Note(SQLModel, table=True):
    """Something that a node has begun or done, and that its retry must know."""

    name: str = Field(primary_key=True)
    value: dict[str, Any] = Field(sa_type=JSON)


class StoredEvidence(SQLModel, table=True):
    __tablename__ = "evidence"

    digest: str = Field(primary_key=True)
    content: bytes


class EvidenceUse(SQLModel, table=True):
    """Runs share evidence, so it is removed only with the last run that stored it."""

    __tablename__ = "evidence_use"

    digest: str = Field(primary_key=True, foreign_key="evidence.digest")
    run: str = Field(primary_key=True, index=True)


class ReceivedEvent(SQLModel, table=True):
    __tablename__ = "event"

    id: str = Field(primary_key=True)
    """The sender's `webhook-id`."""
    body_sha256: str
    run: str = Field(unique=True)
    request: dict[str, Any] = Field(sa_type=JSON)
    state: str = Field(default="queued", index=True)
    attempt: int = 1
    """The one that is queued or under way."""
    first_attempt: int = 1
    """Moves up when a person retries a dead letter, which then has all its attempts again."""


class Stage(SQLModel, table=True):
    """One line of an event's history."""

    number: int | None = Field(default=None, primary_key=True)
    run: str = Field(index=True)
    attempt: int
    at: str
    name: str
    detail: str
