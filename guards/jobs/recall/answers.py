"""One function for each thing that can be asked about the last result."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, Literal

from pydantic import TypeAdapter

from guards.core.case import AssetImpact, Case, Judgement, ReportTable, each_once
from guards.core.plan import Step
from guards.core.verdict import Finding, Outcome, Verdict
from guards.core.words import counted, listed

LABELS: Final[Mapping[Outcome, str]] = {"pass": "answered", "block": "unanswered"}
About = Literal[
    "why", "owners", "dashboards", "next", "message", "files", "waiting", "help", "approval",
    "answer",
]  # fmt: skip
_NO_OWNER: Final = "no owner"


class RecallStep(Step):
    job: str = "recall"
    about: About
    text: str | None = None
    """The model's own answer, with its `sources`."""
    sources: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Earlier:
    run: str
    title: str
    verdict: str
    message: str
    next_step: str = ""
    findings: tuple[Finding, ...] = ()
    impact: tuple[AssetImpact, ...] = ()
    sources: tuple[str, ...] = ()
    approval: str = ""
    files: Mapping[str, str] = field(default_factory=dict)

    @property
    def affected(self) -> list[AssetImpact]:
        """One entry a table, the nearest first."""
        return each_once(entry for entry in self.impact if entry.exposure != "clear")


Told = tuple[str, tuple[ReportTable, ...]]


def recall(case: Case) -> Judgement:
    step, verdict = RecallStep.of(case.plan), Verdict("pass", LABELS["pass"])
    if step.about == "answer":
        message = f"In the model's words, which nothing has checked: {step.text}"
        return Judgement(verdict, message, sources=step.sources)
    if step.about not in _OF_A_RESULT:
        message, tables = _OF_WARRANT[step.about](case.facts)
        return Judgement(verdict, message, tables=tuple(t for t in tables if t.rows))
    earlier = TypeAdapter(Earlier).validate_python(case.facts["earlier"])
    message, tables = _OF_A_RESULT[step.about](earlier)
    shown = tuple(table for table in tables if table.rows)
    return Judgement(verdict, message, sources=earlier.sources, tables=shown)


def _why(earlier: Earlier) -> Told:
    reasons = [each for each in earlier.findings if not each.waiver]
    rows = tuple((each.rule, each.message) for each in reasons)
    causes = tuple((e.name, e.action or e.exposure, e.reason) for e in earlier.affected)
    lead = f"The result of `{earlier.title}` was {earlier.verdict}. {earlier.message}"
    header = ("Asset", "Result", "Why")
    return lead, (
        ReportTable("Reasons", (), rows) if rows else ReportTable("Reasons", header, causes),
    )


def _by_owner(earlier: Earlier) -> dict[str, list[AssetImpact]]:
    owned: defaultdict[str, list[AssetImpact]] = defaultdict(list)
    for entry in earlier.affected:
        for owner in entry.owners or (_NO_OWNER,):
            owned[owner].append(entry)
    return dict(owned)


def _owners(earlier: Earlier) -> Told:
    owned = _by_owner(earlier)
    if not owned:
        return f"`{earlier.title}` reaches no other asset, so only its own owners need to know.", ()
    names = [name for name in owned if name != _NO_OWNER]
    message = f"Tell {listed(names, 6)}." if names else "None of the affected assets has an owner."
    if names and _NO_OWNER in owned:
        message += f" For {counted(len(owned[_NO_OWNER]), 'asset')} no owner is recorded."
    rows = tuple((owner, listed([e.name for e in entries], 5)) for owner, entries in owned.items())
    return message, (ReportTable("Who must be told", ("Owner", "About"), rows),)


def _dashboards(earlier: Earlier) -> Told:
    shown = [e for e in earlier.affected if e.urn.startswith(("urn:li:dashboard", "urn:li:chart"))]
    if not shown:
        return f"`{earlier.title}` reaches no dashboard or chart that the catalog records.", ()
    rows = tuple((e.name, e.action or e.exposure, listed(e.owners) or _NO_OWNER) for e in shown)
    count = counted(len(shown), "dashboard or chart", "dashboards and charts")
    table = ReportTable("Dashboards and charts", ("Asset", "Result", "Owners"), rows)
    return f"`{earlier.title}` reaches {count}.", (table,)


def _next(earlier: Earlier) -> Told:
    steps = [earlier.next_step or "Nothing more is needed."]
    if earlier.approval == "pending":
        steps.append(f"Its writes wait for a person: `/approve {earlier.run}`, or the button.")
    direct = (entry for entry in earlier.affected if entry.via == "direct")
    rows = tuple((e.name, e.reason, listed(e.owners) or _NO_OWNER) for e in direct)
    return " ".join(steps), (ReportTable("Start with these", ("Asset", "Why", "Owners"), rows),)


def _message(earlier: Earlier) -> Told:
    owned = _by_owner(earlier)
    names = listed([name for name in owned if name != _NO_OWNER], 8) or "all"
    lines = [f"Hello {names},", f"About {earlier.title}: {earlier.message}"]
    for owner, entries in owned.items():
        assets = [f"{e.name} ({(e.action or e.exposure).replace('_', ' ')})" for e in entries]
        lines.append(f"- {owner}: {listed(assets, 5)}")
    lines += [earlier.next_step, f"Details: warrant show {earlier.run}"]
    draft = "\n".join(filter(None, lines))
    return f"Here is a draft. Nothing has been sent.\n\n{draft}", ()


def _files(earlier: Earlier) -> Told:
    texts = "\n\n".join(f"-- {path}\n{text.strip()}" for path, text in earlier.files.items())
    return texts or f"`{earlier.title}` built no SQL.", ()


def _waiting(facts: Mapping[str, Any]) -> Told:
    runs = [run for run in facts["runs"] if run["approval"] == "pending"]
    rows = tuple((run["id"], run["verdict"] or "", run["user"], run["goal"]) for run in runs)
    table = ReportTable("Waiting for approval", ("Run", "Verdict", "By", "Goal"), rows)
    if not runs:
        return "None of the latest runs waits for approval.", ()
    return f"Of the latest runs, {len(runs):,} can be approved with `/approve RUN`.", (table,)


def _approval(facts: Mapping[str, Any]) -> Told:
    refusal = "Words never approve. Read one run's writes, then use `/approve RUN` or its button."
    return refusal, _waiting(facts)[1]


def _help(facts: Mapping[str, Any]) -> Told:
    table = ReportTable("I can", (), tuple(map(tuple, facts["abilities"])))
    return "State a goal in plain words. Nothing is written until you approve it.", (table,)


_OF_A_RESULT: Final[Mapping[str, Callable[[Earlier], Told]]] = {
    "why": _why,
    "owners": _owners,
    "dashboards": _dashboards,
    "next": _next,
    "message": _message,
    "files": _files,
}
_OF_WARRANT: Final[Mapping[str, Callable[[Mapping[str, Any]], Told]]] = {
    "waiting": _waiting,
    "approval": _approval,
    "help": _help,
}
ABOUT_A_RESULT: Final = frozenset(_OF_A_RESULT)
