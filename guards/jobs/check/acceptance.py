"""The findings that an author accepts for this pull request, by a comment in a model."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Final

from guards.core.policy import GatePolicy
from guards.core.words import single_line
from guards.dbt.project import Model, Project

_FORM: Final = "-- warrant: accept RULE: REASON"
_COMMENT: Final = re.compile(
    r"(?:--|\{#-?|/\*)[ \t]*warrant:[ \t]*accept\b[ \t]*(?P<rule>[\w-]*)"
    r"(?:[ \t]+for[ \t]+(?P<name>\w+)[ \t]*:)?[ \t:,-]*(?P<reason>[^\n]*)",
    re.IGNORECASE,
)
_CLOSING: Final = re.compile(r"-?#\}|\*/")


@dataclass(frozen=True, slots=True)
class Acceptance:
    rule: str
    name: str
    """The column or the model that it is limited to, or ""."""
    reason: str
    path: str
    line: int

    def covers(self, paths: Collection[str], model: str, columns: Collection[str]) -> bool:
        """`paths` are the file of the model that changes, and the one whose edit changes it."""
        if self.name == model.lower():  # A deleted model has no file to hold the comment.
            return True
        return self.path in paths and (not self.name or set(columns) == {self.name})

    def fault(self, rules: Collection[str], policy: GatePolicy) -> str:
        if not (self.rule and self.reason):
            return f"write it as `{_FORM}`"
        if self.rule not in rules:
            return f"`{self.rule}` is not a rule that can be accepted"
        if not any(fnmatchcase(self.rule, pattern) for pattern in policy.may_accept):
            return f"the policy does not let an author accept `{self.rule}`"
        return ""


def new_acceptances(base: Project, head: Project) -> list[Acceptance]:
    """One that the base has was written for an earlier change, even if its file has moved."""
    gone = [each for id, model in base.items() if id not in head for each in _in(model)]
    return [
        each
        for id, model in sorted(head.items())
        for each in _in(model)
        if _said(each) not in map(_said, _in(base[id]) if id in base else gone)
    ]


def _in(model: Model) -> Iterator[Acceptance]:
    for found in _COMMENT.finditer(model.template):
        reason = single_line(_CLOSING.split(found["reason"])[0])
        line = model.first_line + model.template.count("\n", 0, found.start())
        name = (found["name"] or "").lower()
        yield Acceptance(found["rule"].lower(), name, reason, model.path, line)


def _said(acceptance: Acceptance) -> tuple[str, ...]:
    return acceptance.rule, acceptance.name, acceptance.reason.lower()
