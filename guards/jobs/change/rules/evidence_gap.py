from guards.core.rules import Hits
from guards.core.urns import name_of
from guards.jobs.change.change import ResolvedChange


def evidence_gap(change: ResolvedChange) -> Hits:
    for gap in change.case.snapshot.gaps:
        yield gap.subject, f"{name_of(gap.subject)}: {gap.message}".removeprefix(": ")
