"""The verdict on any number of leases: the worst wins, and each thing that moved is said once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Final

from pydantic import TypeAdapter

from guards.core.case import Case, Judgement, ReportTable
from guards.core.rules import apply_rules
from guards.core.snapshot import Assertion
from guards.core.verdict import Check, Finding, Outcome, Verdict, decide
from guards.core.words import counted, listed
from guards.jobs.lease.lease import Lease, lease_of
from guards.jobs.lease.rules import REGENERATE, REVALIDATE, RULES
from guards.jobs.lease.terms import LeaseIndex
from guards.jobs.lease.usage import Use
from guards.records.warrants.checks import check_trust
from guards.records.warrants.record import LEASE_SUFFIX

LABELS: Final[Mapping[Outcome, str]] = {
    "pass": "valid",
    "review": "needs_owner_approval",
    "block": "unsafe_to_merge",
}
# An outcome has its milder word when only these rules brought it about.
_MILDER: Final = {
    "block": ("regenerate_required", {rule.id for rule in REGENERATE}),
    "review": ("revalidation_required", {rule.id for rule in REVALIDATE}),
}
_USES: Final = TypeAdapter(dict[str, Use])
_FIRST: Final = {
    "unsafe_to_merge": "Ask the dataset's owners whether the file may still use it",
    "regenerate_required": "Bring the file in line with the catalog",
    "needs_owner_approval": "Have the present owners look at the file",
    "revalidation_required": "Check the file against the catalog",
}


def judge_leases(case: Case) -> Judgement:
    catalog = LeaseIndex(case.snapshot)
    leases = [lease_of(case, catalog, **each) for each in case.facts["leases"]]
    verdicts = {
        lease.file: _verdict(apply_rules(RULES, lease, case.policy, case.now.date()))
        for lease in leases
    }
    verdict = _verdict(_said_once(verdicts))
    broken = {file: each.label for file, each in verdicts.items() if each.outcome != "pass"}
    message = f"{counted(len(leases), 'lease')} checked: all that matters is as it was."
    next_step, tables = "", []
    if broken:
        verb = "holds" if len(broken) == 1 else "hold"
        message = f"{len(broken):,} of {counted(len(leases), 'lease')} no longer {verb}."
        file = next(iter(broken)) if len(broken) == 1 else "FILE"
        next_step = f"{_FIRST[verdict.label]}, then run `warrant lease take {file}`."
        tables = [ReportTable("Leases that do not hold", (), tuple(broken.items()))]
    datasets = {dataset.urn: dataset for lease in leases for dataset in lease.datasets}
    health = tuple(
        (each.name, *_health([a for member in each.members for a in member.assertions]))
        for _, each in sorted(datasets.items())
    )
    if health:
        tables.append(ReportTable("Datasets", ("", "quality", "freshness"), health))
    results = [
        {"lease": file + LEASE_SUFFIX, "file": file, "outcome": each.outcome, "verdict": each.label}
        for file, each in verdicts.items()
    ]
    return Judgement(
        verdict=verdict,
        message=message,
        next_step=next_step,
        sources=tuple(sorted(datasets)),
        gaps=case.snapshot.gaps,
        checks=tuple(_checks(leases, case)),
        tables=tuple(tables),
        details={"leases": results},
    )


def judge_taking(case: Case) -> Judgement:
    """Taking a lease passes no judgement on the file. It shows what will be held."""
    files = case.facts["files"]
    uses = [(file["path"], *each) for file in files for each in uses_in(file["uses"]).items()]
    rows = tuple(
        (path, case.snapshot.assets[urn].title, _described(use)) for path, urn, use in uses
    )
    sources = tuple(sorted({urn for _, urn, _ in uses}))
    return Judgement(
        verdict=decide([], LABELS),
        message=f"Took {counted(len(files), 'lease')} on {counted(len(sources), 'dataset')}.",
        next_step="Commit each lease with its file, and run `warrant lease verify` in CI.",
        sources=sources,
        tables=(ReportTable("Relied on", (), rows),),
    )


def uses_in(stored: Mapping[str, Mapping[str, object]]) -> dict[str, Use]:
    return _USES.validate_python(stored)


def _described(use: Use) -> str:
    if use.columns is None:
        return "every column, and any that is added" if use.star else "every column"
    return listed(use.columns, 8) or "no column"


def _verdict(findings: Iterable[Finding]) -> Verdict:
    verdict = decide(findings, LABELS)
    if verdict.outcome == "pass":
        return verdict
    word, rules = _MILDER[verdict.outcome]
    deciding = {finding.rule for finding in verdict.findings if finding.severity == verdict.outcome}
    return replace(verdict, label=word) if deciding <= rules else verdict


def _said_once(verdicts: Mapping[str, Verdict]) -> Iterator[Finding]:
    files: defaultdict[Finding, list[str]] = defaultdict(list)
    for file, verdict in verdicts.items():
        for finding in verdict.findings:
            files[finding].append(file)
    for finding, names in files.items():
        yield replace(finding, message=f"{listed(names)}: {finding.message}")


def _health(assertions: Sequence[Assertion]) -> Iterator[str]:
    """Quality, then freshness. With no assertion that ran, neither is known."""
    for about_time in (False, True):
        results = {a.result for a in assertions if ("fresh" in a.name.lower()) == about_time}
        passing = "passing" if results == {"SUCCESS"} else "unknown"
        yield "failing" if "FAILURE" in results else passing


def _checks(leases: Sequence[Lease], case: Case) -> Iterator[Check]:
    if damaged := [lease.file + LEASE_SUFFIX for lease in leases if lease.issued is None]:
        yield Check("signature", "fail", listed(damaged))
    else:
        yield Check("signature", "pass", "Ed25519")
    trust = [check_trust(lease.issued, case.facts["trusted"]) for lease in leases if lease.issued]
    if failed := next((check for check in trust if check.state == "fail"), None):
        optional = "" if case.policy.lease.require_trusted_signer else " (not required by policy)"
        yield replace(failed, detail=failed.detail + optional)
    elif damaged:
        yield Check("trust", "not_run", "a lease that is not intact has no signer")
    else:
        yield Check("trust", "pass", "signed by a trusted key")
