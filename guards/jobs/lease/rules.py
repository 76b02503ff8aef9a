"""What can move under a lease. Each rule says from what to what, and has a row in the manual."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Final

from guards.core.labels import matching_labels
from guards.core.rules import Hits, Rule
from guards.core.snapshot import Asset
from guards.core.urns import name_of, platform_of
from guards.core.words import listed
from guards.jobs.lease.lease import Lease, Leased
from guards.records.warrants.checks import check_expiry, check_trust


def sensitive_label_added(lease: Lease) -> Hits:
    for dataset in lease.live:
        sensitive = _sensitive(lease, dataset)
        for place, was, now in _labels(dataset):
            if added := _only_in({urn: now[urn] for urn in now.keys() & sensitive}, was):
                before = _or_none(was.values())
                yield dataset.urn, f"{place} is now marked {listed(added)} (before: {before})"


def dataset_removed(lease: Lease) -> Hits:
    for dataset in lease.datasets:
        if gone := dataset.removed:
            state = "soft-deleted" if gone[0].presence == "removed" else "not in the catalog"
            yield dataset.urn, f"{gone[0].title} was live and is now {state}"


def dataset_deprecated(lease: Lease) -> Hits:
    for dataset in lease.live:
        if dataset.now.deprecated and not dataset.was.deprecated:
            note = next((f": {m.deprecation}" for m in dataset.members if m.deprecation), "")
            yield dataset.urn, f"{dataset.name} is now deprecated{note}"


def column_removed(lease: Lease) -> Hits:
    for dataset in lease.live:
        for name, types in _types(dataset):
            if gone := [was for was, now in types if now is None]:
                yield dataset.urn, f"{dataset.name}.{name} was {gone[0]} and is now gone"


def column_retyped(lease: Lease) -> Hits:
    for dataset in lease.live:
        for name, types in _types(dataset):
            moved = [(was, now) for was, now in types if now is None or now.lower() != was.lower()]
            if moved and all(now is not None for _, now in moved):
                yield dataset.urn, f"{dataset.name}.{name} went from {moved[0][0]} to {moved[0][1]}"


def column_added(lease: Lease) -> Hits:
    for dataset in lease.live:
        added = sorted(dataset.now.columns.keys() - dataset.was.columns.keys())
        if added and dataset.was.star:
            yield dataset.urn, f"{dataset.name} gained {listed(added)}, which `*` now selects"


def upstream_changed(lease: Lease) -> Hits:
    for dataset in lease.fully_read:
        if moved := _moved(dataset.was.upstream, dataset.now.upstream):
            yield dataset.urn, f"upstream of {dataset.name}, {moved}"


def owner_removed(lease: Lease) -> Hits:
    for dataset in lease.fully_read:
        was, now = dataset.was.owners, dataset.now.owners
        if gone := [was[urn] for urn in sorted(was.keys() - now.keys())]:
            message = f"{dataset.name} is no longer owned by {listed(gone)}"
            yield dataset.urn, f"{message} (owners now: {_or_none(now.values())})"


def file_changed(lease: Lease) -> Hits:
    if lease.issued and lease.sha256 != (was := lease.issued.record.artifacts[0].sha256):
        now = f"is now {lease.sha256[:12]}" if lease.sha256 else "it is now gone"
        yield lease.file, f"the file's hash was {was[:12]} and {now}"


def lease_expired(lease: Lease) -> Hits:
    if lease.issued and (check := check_expiry(lease.issued, lease.case.now)).state == "fail":
        yield lease.file, check.detail.replace("it", "the lease", 1)


def lease_invalid(lease: Lease) -> Hits:
    if lease.issued is None:
        yield lease.file, f"the lease {lease.damage}"
    elif lease.issued.record.id in lease.case.facts["withdrawn"]:
        yield lease.file, "the lease was revoked or superseded"


def signer_untrusted(lease: Lease) -> Hits:
    if lease.issued and lease.case.policy.lease.require_trusted_signer:
        check = check_trust(lease.issued, lease.case.facts["trusted"])
        if check.state == "fail":
            yield lease.file, check.detail


def evidence_missing(lease: Lease) -> Hits:
    # Leases share their reads, so a failed one may have held something of any of them.
    for gap in lease.case.snapshot.gaps[:1]:
        yield gap.subject, f"{name_of(gap.subject)}: {gap.message}"
    for dataset in lease.fully_read:
        held = {platform for column in dataset.was.columns.values() for platform in column.types}
        if lost := sorted(held - _with_schema(dataset.members)):
            yield dataset.urn, f"{dataset.name} had a schema on {listed(lost)} and now has none"


def downstream_changed(lease: Lease) -> Hits:
    for dataset in lease.fully_read:
        if moved := _moved(dataset.was.downstream, dataset.now.downstream):
            yield dataset.urn, f"downstream of {dataset.name}, {moved}"


def labels_changed(lease: Lease) -> Hits:
    for dataset in lease.fully_read:
        sensitive = _sensitive(lease, dataset)
        for place, was, now in _labels(dataset):
            kept = {urn: name for urn, name in now.items() if urn in was or urn not in sensitive}
            # Two long lists would be cut short before the place where they differ.
            moves = {"gained": _only_in(kept, was), "lost": _only_in(was, kept)}
            if said := [f"{verb} {listed(names)}" for verb, names in moves.items() if names]:
                yield dataset.urn, f"the labels of {place} changed: it {' and '.join(said)}"


def assertion_failing(lease: Lease) -> Hits:
    for dataset in lease.live:
        assertions = (each for member in dataset.members for each in member.assertions)
        if failing := sorted({a.name or a.urn for a in assertions if a.result == "FAILURE"}):
            yield dataset.urn, f"{dataset.name} fails {listed(failing)}"


UNSAFE: Final[tuple[Rule[Lease], ...]] = (
    Rule("sensitive-label-added", sensitive_label_added, "block"),
    Rule("dataset-removed", dataset_removed, "block"),
    Rule("dataset-deprecated", dataset_deprecated, "block"),
)
REGENERATE: Final[tuple[Rule[Lease], ...]] = (
    Rule("column-removed", column_removed, "block"),
    Rule("column-retyped", column_retyped, "block"),
    Rule("column-added", column_added, "block"),
    Rule("upstream-changed", upstream_changed, "block"),
)
REVALIDATE: Final[tuple[Rule[Lease], ...]] = (
    Rule("file-changed", file_changed, "review"),
    Rule("lease-expired", lease_expired, "review"),
    Rule("lease-invalid", lease_invalid, "review", fixed=True),
    Rule("signer-untrusted", signer_untrusted, "review", floor="review"),
    Rule("evidence-missing", evidence_missing, "review", fixed=True),
)
RULES: Final[tuple[Rule[Lease], ...]] = (
    *UNSAFE,
    *REGENERATE,
    Rule("owner-removed", owner_removed, "review"),
    *REVALIDATE,
    Rule("downstream-changed", downstream_changed),
    Rule("labels-changed", labels_changed),
    Rule("assertion-failing", assertion_failing),
)


def _sensitive(lease: Lease, dataset: Leased) -> set[str]:
    labels = {label for member in dataset.members for label in member.labels}
    labels.update(label for m in dataset.members for column in m.columns for label in column.labels)
    return {label.urn for label in matching_labels(labels, lease.case.policy.sensitive.labels)}


def _labels(dataset: Leased) -> Iterator[tuple[str, dict[str, str], dict[str, str]]]:
    yield dataset.name, dataset.was.labels, dataset.now.labels
    for name, column in sorted(dataset.now.columns.items()):
        was = dataset.was.columns.get(name)
        yield f"{dataset.name}.{name}", was.labels if was else {}, column.labels


def _types(dataset: Leased) -> Iterator[tuple[str, list[tuple[str, str | None]]]]:
    """Each column's type then and now, on every sibling that still has a schema."""
    platforms = _with_schema(dataset.members)
    for name, was in sorted(dataset.was.columns.items()):
        now = dataset.now.columns[name].types if name in dataset.now.columns else {}
        yield name, [(kind, now.get(on)) for on, kind in was.types.items() if on in platforms]


def _with_schema(members: Iterable[Asset]) -> set[str]:
    return {member.platform for member in members if member.columns}


def _moved(was: Iterable[str], now: Iterable[str]) -> str:
    changes = (("joined", set(now) - set(was)), ("left", set(was) - set(now)))
    return " and ".join(
        f"{listed([f'{platform_of(urn)} {name_of(urn)}'.strip() for urn in sorted(urns)])} {verb}"
        for verb, urns in changes
        if urns
    )


def _only_in(labels: Mapping[str, str], others: Mapping[str, str]) -> list[str]:
    """A tag and a term may share a name, and then only the URN tells them apart."""
    urns = sorted(labels.keys() - others.keys())
    return [urn if labels[urn] in others.values() else labels[urn] for urn in urns]


def _or_none(names: Iterable[str]) -> str:
    return listed(sorted(set(names))) or "none"
