"""What a delivery is called, and what its pull request says. It is the same for every job."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from guards.core.case import Judgement
from guards.core.manifest import Artifact
from guards.core.markdown import as_code, in_markdown
from guards.core.plan import Step
from guards.core.urns import name_of
from guards.core.verdict import Check
from guards.core.words import listed, single_line
from guards.jobs.change.step import ChangeStep

# With these, a body stays under GitHub's limit of 65,536 characters.
_MOST_ITEMS: Final = 50
_MOST_CHARACTERS: Final = 400
_MOST_IN_TITLE: Final = 120


@dataclass(frozen=True, slots=True)
class Description:
    title: str
    body: str

    @property
    def slug(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.title.lower())[:60].strip("-")


def describe(
    plan: Step, judgement: Judgement, checks: Sequence[Check], artifacts: Sequence[Artifact]
) -> Description:
    lead = "Made in one step, this change is" if plan.job == "change" else "Warrant's verdict is"
    # Checks that were not run come first, so that a long list cannot hide one.
    results = [
        f"**{check.state.replace('_', ' ')}**: {in_markdown(check.name)}"
        + (f" ({in_markdown(check.detail)})" if check.detail else "")
        for check in sorted(checks, key=lambda check: check.state == "pass")
    ]
    lines = [
        f"{lead} {as_code(judgement.verdict.label)}. {in_markdown(judgement.message[:2000])}",
        *_section("Checks", results),
        *_section("Files", [as_code(artifact.path) for artifact in artifacts]),
        "",
        "`manifest.json` has each file's hash, and the catalog entries behind it.",
    ]
    return Description(single_line(_title(plan))[:_MOST_IN_TITLE], "\n".join(lines) + "\n")


def _title(plan: Step) -> str:
    tables = listed([name_of(urn).rpartition(".")[2] for urn in plan.datasets])
    if plan.job == "change":
        first, *others = ChangeStep.of(plan).change_set
        if others or not first.column:
            return f"Change {tables} in stages: {listed([c.action for c in (first, *others)])}"
        target = f" to {first.to}" if first.to else ""
        return f"{first.operation.title()} {tables}.{first.column}{target} in stages"
    return f"Add {plan.job} files" + (f" for {tables}" if tables else "")


def _section(title: str, items: Sequence[str]) -> list[str]:
    lines = [f"- {item[:_MOST_CHARACTERS]}" for item in items[:_MOST_ITEMS]]
    if len(items) > _MOST_ITEMS:
        lines.append(f"- and {len(items) - _MOST_ITEMS:,} more")
    return ["", f"## {title}", "", *lines] if lines else []
