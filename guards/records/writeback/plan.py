"""The write plan: frozen data that is shown, approved by its digest, and then applied."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from guards.core.canonical import digest
from guards.core.case import Case, Judgement
from guards.core.policy import WriteKind
from guards.core.snapshot import Snapshot
from guards.core.urns import name_of
from guards.records.holds.message import chat_body
from guards.records.warrants.record import Record, document_urn, withdrawal_urn
from guards.records.writeback import marks
from guards.records.writeback.annotations import Annotation

WriteState = Literal["proposed", "applied", "skipped", "failed", "unverified"]


@dataclass(frozen=True, slots=True)
class Write:
    kind: WriteKind
    urn: str
    """The entity that is created or changed."""
    summary: str
    value: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Result:
    state: WriteState = "proposed"
    detail: str = ""

    @property
    def holds(self) -> bool:
        return self.state in ("applied", "skipped")


@dataclass(frozen=True, slots=True)
class WritePlan:
    record: Record
    valid_hours: int | None
    """Counted from the approval."""
    writes: tuple[Write, ...]

    @property
    def digest(self) -> str:
        return digest([self.record.digest, self.valid_hours, self.writes])


@dataclass(frozen=True, slots=True)
class Tag:
    asset: str
    name: str
    """Without the `Warrant-` that starts every tag of ours."""
    meaning: str = ""


@dataclass(frozen=True, slots=True)
class Note:
    """A block in an asset's description. It replaces an earlier one about the same thing."""

    asset: str
    about: str
    text: str


@dataclass(frozen=True, slots=True)
class NewIncident:
    asset: str
    key: str
    """What makes two failures the same one. It holds no count and no time."""
    type: str
    title: str
    description: str
    identity: str = ""
    """Text in the description by which a duplicate, raised in any other way, is known."""


@dataclass(frozen=True, slots=True)
class Proposal:
    """What a job would like recorded. The guards turn it into writes, or refuse it."""

    kind: str
    title: str
    summary: tuple[str, ...]
    assets: tuple[str, ...]
    """The document is attached to these. The status goes on the first, or on every one."""
    valid_hours: int | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    status: str | None = None
    marks_every_asset: bool = False
    notes: tuple[Note, ...] = ()
    tags: tuple[Tag, ...] = ()
    incidents: tuple[NewIncident, ...] = ()
    annotation: Annotation | None = None
    untags: tuple[tuple[str, str], ...] = ()
    """Assets, each with the URN of a tag that comes off it."""
    resolves: tuple[str, ...] = ()
    parent: str | None = None
    """The record that this one follows, where that is not the first asset's last passport."""
    protects: bool = False
    """The record holds a regression case, and is listed on the first asset for the gate to find."""
    webhook: tuple[str, Mapping[str, Any]] | None = None
    """An orchestrator's address, and what it must acknowledge before the catalog is written."""
    ends_holds: tuple[str, ...] = ()
    """The records of the holds that it releases. The orchestrator is told of each."""
    announcement: tuple[str, ...] = ()
    """What the owners are told, if there is a channel to tell them in."""
    signed_at_once: bool = False
    """The record permits nothing, so it is signed without waiting for an approval."""


@dataclass(frozen=True, slots=True)
class Notice:
    """In place of a proposal: the withdrawal of an earlier record."""

    record: Record
    is_published: bool

    @property
    def plan(self) -> WritePlan:
        writes = (withdrawal_write(self.record),) if self.is_published else ()
        return WritePlan(self.record, None, writes)


def plan_writes(
    proposal: Proposal, record: Record, case: Case, judgement: Judgement, defined: Collection[str]
) -> WritePlan:
    """`defined` holds the tags and properties that exist. New incidents lead `own_incidents`."""
    document = {
        "title": proposal.title,
        "summary": list(proposal.summary),
        "assets": list(proposal.assets),
        "record": record.id,
        "parent": record.parent,
    }
    # The document comes before all that points to it. An incident is raised before its tags go on
    # and resolved after they come off, so that no failure leaves a tag without its incident.
    writes = [
        *_webhooks(proposal, record),
        *(write for write in definitions(proposal) if write.urn not in defined),
        Write("document", document_urn(record.id), f"signed record: {proposal.title}", document),
        *(
            _incident(urn, incident, case.snapshot)
            for urn, incident in zip(record.own_incidents, proposal.incidents, strict=False)
        ),
        *_marks(proposal, record, judgement),
        *releases(proposal.untags, proposal.resolves),
    ]
    return WritePlan(record, proposal.valid_hours, tuple(writes))


def definitions(proposal: Proposal) -> Iterator[Write]:
    for name, meaning in sorted({(tag.name, tag.meaning) for tag in proposal.tags}):
        urn = marks.TAG_PREFIX + name
        yield Write("tag_definition", urn, f"define {name_of(urn)}", {"description": meaning})
    if proposal.annotation and proposal.annotation.action == "tag":
        urn = proposal.annotation.value
        yield Write("tag_definition", urn, f"define {name_of(urn)}")
    for urn, (name, kind, meaning) in marks.PROPERTIES.items():
        if not (proposal.protects if urn == marks.PROTECTIONS else proposal.status):
            continue
        value = {"name": name, "type": kind, "description": meaning}
        yield Write("property_definition", urn, f"define {name_of(urn)}", value)


def releases(tags: Iterable[tuple[str, str]], incidents: Iterable[str]) -> Iterator[Write]:
    # By name, a hold comes off before the quarantine that depends on it.
    for tag, asset in sorted((tag, asset) for asset, tag in tags):
        yield Write("tag_removal", asset, f"remove {name_of(tag)}", {"tag": tag})
    yield from (Write("incident_resolution", urn, "resolve the incident") for urn in incidents)


def withdrawal_write(notice: Record) -> Write:
    record, reason, successor = (notice.request[k] for k in ("record", "reason", "superseded_by"))
    title = f"{record} is superseded by {successor}" if successor else f"{record} is revoked"
    value = {
        "title": title,
        "summary": [reason],
        "assets": [],
        "record": notice.id,
        "parent": record,
    }
    return Write("document", withdrawal_urn(record), f"signed notice: {title}", value)


def releasing_webhooks(url: str, asset: str, records: Iterable[str]) -> Iterator[Write]:
    for record in dict.fromkeys(records):
        body = {"format": 1, "type": "release", "hold": record}
        value = {"url": url, "id": f"{record}-released", "body": body}
        yield Write("webhook", asset, f"send the release plan to {url}", value)


def with_message(plan: WritePlan, proposal: Proposal, host: str, link: str) -> WritePlan:
    """It comes last, so that nobody is told of what did not happen."""
    lines = [*proposal.announcement, link]
    # Runs about the same failure share the id, and so the owners hear of it once.
    same = digest([plan.record.kind, sorted(plan.record.own_incidents)])
    value = {"host": host, "id": same, "summary": lines, "body": chat_body(lines)}
    message = Write("message", proposal.assets[0], f"tell the owners through {host}", value)
    return replace(plan, writes=(*plan.writes, message))


def _webhooks(proposal: Proposal, record: Record) -> Iterator[Write]:
    if proposal.webhook:
        url, body = proposal.webhook
        value = {"url": url, "id": record.id, "body": dict(body)}
        yield Write("webhook", proposal.assets[0], f"send the {body['type']} plan to {url}", value)
        others = (each for each in proposal.ends_holds if each != body.get("hold"))
        yield from releasing_webhooks(url, proposal.assets[0], others)


def _marks(proposal: Proposal, record: Record, judgement: Judgement) -> Iterator[Write]:
    if proposal.status:
        score = judgement.verdict.score or 0
        values = {marks.STATUS: proposal.status, marks.SCORE: score, marks.PASSPORT: record.id}
        summary = f"status {proposal.status}, score {score}, passport {record.id}"
        if proposal.valid_hours:
            summary += f", valid until {proposal.valid_hours} hours after approval"
        for asset in proposal.assets if proposal.marks_every_asset else proposal.assets[:1]:
            yield Write("properties", asset, summary, values)
    if proposal.protects:
        summary = "replay this incident against later pull requests"
        yield Write("properties", proposal.assets[0], summary, {marks.PROTECTIONS: record.id})
    if annotation := proposal.annotation:
        yield Write("annotation", annotation.asset, annotation.summary, asdict(annotation))
    for note in proposal.notes:
        block = marks.description_block(note.about, note.text, record.id)
        yield Write("description", note.asset, f"add: {note.text}", {"block": block})
    for tag in sorted(proposal.tags, key=lambda tag: (tag.name, tag.asset)):
        urn = marks.TAG_PREFIX + tag.name
        yield Write("tag", tag.asset, f"add {name_of(urn)}", {"tag": urn})


def _incident(urn: str, incident: NewIncident, snapshot: Snapshot) -> Write:
    """Some servers accept an incident on a model and then cannot list it, so use a dataset."""
    wanted = snapshot.assets[incident.asset]
    upstream = [wanted]
    for asset in upstream:
        inputs = (snapshot.assets[each] for each in asset.inputs if each in snapshot.assets)
        upstream += [each for each in inputs if each not in upstream and asset.kind != "dataset"]
    holder = next((a for a in upstream if a.kind == "dataset" and a.presence == "live"), wanted)
    title = incident.title if holder is wanted else f"{incident.title} ({wanted.title})"
    value = {"asset": holder.urn, "type": incident.type, "title": title}
    value |= {"description": incident.description, "identity": incident.identity}
    return Write("incident", urn, f"raise {title}", value)
