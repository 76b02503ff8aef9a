"""Revoking or superseding a warrant.

Takes the ids of a record and of its successor, and gives the notice to sign. A notice permits
nothing, so no evidence is needed for it.
"""

from collections.abc import Mapping
from typing import Final

from guards.core.case import Case, Judgement
from guards.core.errors import InputError
from guards.core.plan import Step
from guards.core.verdict import Outcome, Verdict
from guards.records.warrants.record import withdrawal
from guards.records.writeback.plan import Notice

LABELS: Final[Mapping[Outcome, str]] = {"pass": "revoked", "block": "refused"}


class WithdrawalStep(Step):
    job: str = "withdrawal"
    warrant: str
    reason: str
    superseded_by: str | None = None


def judge_withdrawal(case: Case) -> Judgement:
    record, successor = case.facts["record"], case.facts["successor"]
    if not WithdrawalStep.of(case.plan).reason.strip() or successor == record:
        raise InputError("give a reason and, to supersede, a different warrant")
    message = f"{record} is withdrawn."
    if not case.facts["has_catalog"]:
        message = "It is withdrawn on this machine only: repeat with a catalog to tell the others."
    return Judgement(Verdict("pass", "superseded" if successor else "revoked"), message)


def propose_notice(case: Case) -> Notice:
    reason = WithdrawalStep.of(case.plan).reason.strip()
    record = withdrawal(case.facts["record"], reason, case.facts["successor"])
    return Notice(record, is_published=case.facts["has_catalog"])
