"""A stored case with some of its facts supposed otherwise, for the same guard to judge again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from guards.core.case import AssetImpact, Case
from guards.core.errors import InputError
from guards.core.snapshot import Assertion, Asset, ColumnEdge, Incident, Label, Owner, Snapshot, Sql
from guards.core.words import listed, single_line
from guards.jobs.explain.facts import Fact, facts_of, targets_of, with_only

Action = Literal[
    "remove_fact", "remove_asset", "set_sql", "add_edge", "add_label", "add_owner",
    "add_assertion", "add_incident",
]  # fmt: skip


@dataclass(frozen=True, slots=True)
class EvidenceEdit:
    """It applies to the asset's siblings too, since the guards take them for one table."""

    action: Action
    urn: str
    value: str = ""
    column: str = ""


def facts_about(case: Case, impact: Sequence[AssetImpact], urn: str) -> list[Fact]:
    members = _members(case.snapshot, urn)
    return [fact for fact in facts_of(case, impact) if fact.subject in members]


def supposing(case: Case, impact: Sequence[AssetImpact], edits: Sequence[EvidenceEdit]) -> Case:
    """`impact` is the real judgement's, so that facts keep the words that a cut gave them."""
    for edit in edits:
        if not edit.value.strip() and edit.action != "remove_asset":
            raise InputError(f"`{edit.action}` needs a `value`")
        if edit.column and edit.action not in ("add_edge", "add_label"):
            raise InputError(f"`{edit.action}` takes no `column`: leave it out")
        if edit.action == "remove_fact":
            snapshot = _without_fact(case, impact, edit)
        else:
            snapshot = replace(
                case.snapshot, assets={**case.snapshot.assets, **_edited(case, edit)}
            )
        case = replace(case, snapshot=snapshot)
    return case


def _members(snapshot: Snapshot, urn: str) -> set[str]:
    """A gap may be about something that was never read."""
    return {each.urn for each in snapshot.with_siblings(urn)} if urn in snapshot.assets else {urn}


def _without_fact(case: Case, impact: Sequence[AssetImpact], edit: EvidenceEdit) -> Snapshot:
    facts, members = facts_of(case, impact), _members(case.snapshot, edit.urn)
    named = single_line(edit.value)
    kept = [f for f in facts if f.subject not in members or single_line(f.text) != named]
    if len(kept) == len(facts):
        held = sorted({f"`{fact.text}`" for fact in facts if fact.subject in members})
        remedy = f"name one of {listed(held, 5)}" if held else "it has none to remove"
        raise InputError(f"`{named}` is not a fact about that asset: {remedy}")
    return with_only(case.snapshot, targets_of(case), kept)


def _edited(case: Case, edit: EvidenceEdit) -> Mapping[str, Asset]:
    if edit.urn not in case.snapshot.assets:
        raise InputError(f"the run did not read `{edit.urn}`: only its gap can be removed")
    if edit.action in ("remove_asset", "set_sql") and edit.urn in targets_of(case):
        raise InputError(f"`{edit.action}` is for a reader of the table: name a downstream asset")
    members = case.snapshot.with_siblings(edit.urn)
    if edit.column:
        title, members = members[0].title, tuple(m for m in members if m.column(edit.column))
        if not members:
            raise InputError(f"no column `{edit.column}` in `{title}`: check the name")
    if edit.action == "add_edge":
        return _with_edge(case.snapshot, members, edit)
    return {member.urn: _with(member, edit) for member in members}


def _with(asset: Asset, edit: EvidenceEdit) -> Asset:
    name = edit.value
    if edit.action == "remove_asset":
        return replace(asset, presence="removed")
    if edit.action == "set_sql":  # The recorded edges describe the SQL that this one replaces.
        return replace(asset, sql=(Sql(edit.value),), edges=())
    if edit.action == "add_owner":
        return replace(asset, owners=(*asset.owners, Owner(f"urn:li:corpuser:{name}", name)))
    if edit.action == "add_assertion":
        assertion = Assertion(f"urn:li:assertion:{name}", name)
        return replace(asset, assertions=(*asset.assertions, assertion))
    if edit.action == "add_incident":
        incident = Incident(f"urn:li:incident:{name}", name)
        return replace(asset, incidents=(*asset.incidents, incident))
    label = Label(name if name.startswith("urn:") else f"urn:li:tag:{name}", name)
    if not edit.column:
        return replace(asset, labels=(*asset.labels, label))
    marked = asset.column(edit.column)
    columns = (replace(c, labels=(*c.labels, label)) if c is marked else c for c in asset.columns)
    return replace(asset, columns=tuple(columns))


def _with_edge(
    snapshot: Snapshot, members: Sequence[Asset], edit: EvidenceEdit
) -> Mapping[str, Asset]:
    own = _members(snapshot, edit.urn)
    edited = {}
    for member in members:
        fed = member.column(edit.column) if edit.column else None
        edges = [
            ColumnEdge(urn, source.name, fed.name if fed else "")
            for urn in member.inputs
            if urn in snapshot.assets and urn not in own
            if (source := snapshot.assets[urn].column(edit.value))
        ]
        if edges:
            edited[member.urn] = replace(member, edges=(*member.edges, *edges))
    if not edited:
        message = f"no input of `{members[0].title}` has a column `{edit.value}`"
        raise InputError(f"{message}: check the name")
    return edited
