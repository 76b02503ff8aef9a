"""Workflows: requests, and the branches that a client takes on their answers."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Final, Literal, Self

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    model_validator,
)

PLACEHOLDER: Final = re.compile(r"\{(\w+)\}")
READ_VERBS: Final = ("GET", "HEAD", "OPTIONS")


def _expression(text: str) -> str:
    try:
        jmespath.compile(text)
    except (JMESPathError, RecursionError):
        raise ValueError(f"`{text}` is not JMESPath: write it like `status == 'paid'`") from None
    return text


def _local_path(path: str) -> str:
    if not re.fullmatch(r"/(?![/\\])[^\s#]*", path):
        raise ValueError("a path starts with one `/` and names no server")
    return path


Expression = Annotated[str, AfterValidator(_expression)]
Verb = Annotated[
    Literal["GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE"],
    BeforeValidator(lambda verb: verb.upper() if isinstance(verb, str) else verb),
]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Call(_Part):
    method: Verb = "GET"
    path: Annotated[str, AfterValidator(_local_path)]
    query: dict[str, str] = {}
    headers: dict[str, str] = {}
    body: JsonValue = Field(default=None, alias="json")


class Branch(_Part):
    when: Expression | None = None
    code: int | None = None
    """The HTTP status. In `when`, `status` is a field of the body."""
    goto: str


class Poll(_Part):
    until: Expression
    times: int = Field(default=10, ge=1, le=100)
    every: float = Field(default=0.5, ge=0, le=30)


class WorkflowStep(_Part):
    name: str
    request: Call
    expect: tuple[int, ...] = ()
    """Statuses from 400 up that are a normal answer here."""
    asserts: tuple[Expression, ...] = Field(default=(), alias="assert")
    extract: dict[str, Expression] = {}
    poll: Poll | None = None
    retries: int = Field(default=0, ge=0, le=5)
    next: tuple[Branch, ...] = ()

    @property
    def required(self) -> tuple[str, ...]:
        """What must hold of the answer. A poll may run out only if a branch can deal with that."""
        has_a_choice = any(branch.when or branch.code for branch in self.next)
        return (*self.asserts, self.poll.until) if self.poll and not has_a_choice else self.asserts


class Auth(_Part):
    env: str
    header: str = "Authorization"
    prefix: str | None = None
    """By default `Bearer ` in an Authorization header, and nothing in any other."""


class Workflow(_Part):
    name: str
    assets: tuple[str, ...] = ()
    fields: tuple[str, ...] = ()
    headers: dict[str, str] = {}
    auth: Auth | None = None
    variables: dict[str, JsonValue] = {}
    fixtures: dict[str, Annotated[str, Field(pattern=r".+\..+")]] = {}
    """Variables that take a generated value of `table.column`."""
    ignore: tuple[str, ...] = ()
    steps: tuple[WorkflowStep, ...] = Field(min_length=1, max_length=500)

    @property
    def write_verbs(self) -> list[str]:
        return sorted({step.request.method for step in self.steps} - set(READ_VERBS))


class Workflows(_Part):
    version: Literal[1] = 1
    workflows: tuple[Workflow, ...] = Field(min_length=1, max_length=500)

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len({each.name for each in self.workflows}) < len(self.workflows):
            raise ValueError("two workflows have one name: rename one")
        return self


def loose_ends(workflow: Workflow) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """Yield the place of each name that refers to nothing, and what is wrong with it."""
    names = [step.name for step in workflow.steps]
    known = {
        *workflow.variables,
        *workflow.fixtures,
        *(v for s in workflow.steps for v in s.extract),
    }
    for number, step in enumerate(workflow.steps):
        if step.name in names[:number]:
            yield ("steps", number, "name"), f"an earlier step is also called `{step.name}`"
        for place, branch in enumerate(step.next):
            if branch.goto not in names:
                yield ("steps", number, "next", place), f"there is no step `{branch.goto}`"
        for name in sorted(set(PLACEHOLDER.findall(repr(step.request))) - known):
            yield ("steps", number, "request"), f"nothing sets or extracts `{name}`"


def filled(template: Any, values: dict[str, Any]) -> Any:
    """A placeholder that is the whole string keeps its value's type."""
    if isinstance(template, dict):
        return {key: filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [filled(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if whole := PLACEHOLDER.fullmatch(template):
        return values.get(whole[1])
    return PLACEHOLDER.sub(lambda found: str(values.get(found[1])), template)
