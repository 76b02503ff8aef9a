"""What a real repair does, as checks on its measures."""

from collections.abc import Iterator

from guards.core.verdict import Check
from guards.core.words import counted, listed
from guards.jobs.recovery.measure import Measures, Total

_NO_TRUSTED_ROWS = "there are no trusted rows"


def invariants(found: Measures, *, has_trusted: bool, tolerance: float) -> Iterator[Check]:
    if found.objection:
        yield Check("the repair runs", "fail", f"it {found.objection}")
        return
    keys = f"{found.keys:,} keys"
    yield _check(
        "the bad rows show the failure",
        found.failing > 0,
        f"{found.failing:,} of {keys} fail",
    )
    yield _zero("the repair removes it", found.still_failing, "row", "still fail")
    yield _check(
        "no key is lost or invented",
        not (found.lost or found.invented or found.repeated),
        f"{found.lost:,} lost, {found.invented:,} invented, {found.repeated:,} repeated",
    )
    yield _zero("good rows are untouched", found.good_changed, "good row", "changed")
    yield _zero("other columns are untouched", found.others_changed, "row", "changed elsewhere")
    names = ("trusted rows cover every bad row", "values match row by row", "totals match")
    if not has_trusted:
        yield from (Check(name, "not_run", _NO_TRUSTED_ROWS) for name in names)
        return
    if found.unjudged:
        yield Check(names[0], "not_run", unjudged_rows(found))
    else:
        yield _zero(names[0], found.uncovered, "bad row", "without a trusted one")
    yield _zero(names[1], found.mismatched, "row", f"off by more than {tolerance:g}")
    totals = [_in_words(total) for total in found.totals]
    if totals:
        yield _check(names[2], all(total.holds for total in found.totals), listed(totals))
    else:
        yield Check(names[2], "not_run", "no repaired column is a number")


def unjudged_rows(found: Measures) -> str:
    return f"no rule or trusted row vouches for {counted(found.unjudged, 'row')}"


def _in_words(total: Total) -> str:
    if total.repaired:
        return f"{total.column} sums to {total.repaired} against {total.trusted}"
    return f"{total.column} {'matches' if total.holds else 'differs'}"


def _check(name: str, holds: bool, detail: str) -> Check:
    return Check(name, "pass" if holds else "fail", detail)


def _zero(name: str, count: int, noun: str, what: str) -> Check:
    return _check(name, not count, f"{counted(count, noun)} {what}")
