"""Score a planner on `goals.yaml`.

python -m tests.agent_graph.planner.goal_set [auto|ollama|rules]
"""

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import yaml

from agent_graph.config.settings import load_settings
from agent_graph.jobs import offline_planner
from agent_graph.runtime.request import Request
from agent_graph.runtime.service import Warrant
from agent_graph.views.phrases import describe_plan
from guards.core.urns import name_of, platform_of

Grade = Literal["right", "asked", "wrong"]
"""`asked` is a needless question or refusal; `wrong` is a plan that nobody meant."""


@dataclass(frozen=True)
class Result:
    goal: str
    grade: Grade
    planned: dict[str, Any]
    planner: str


_STEPS = {each.name: each.step for each in offline_planner().intents} | {
    "incident": {"job": "incident"}
}


def score(warrant: Warrant) -> Iterator[Result]:
    text = Path(__file__).with_name("goals.yaml").read_text(encoding="utf-8")
    for goal, label, *context in yaml.safe_load(text):
        previous = warrant.plan(Request(goal=context[0]["after"])) if context else None
        planned, planner = _planned(warrant, Request(goal=goal, previous=previous))
        yield Result(goal, _grade(planned, label), planned, planner)


def _planned(warrant: Warrant, request: Request) -> tuple[dict[str, Any], str]:
    if warrant.settings.planner == "rules":
        return warrant.plan(request), "rules"
    report = warrant.run(request)  # Only a report says whose plan it was.
    return report.plan or {"job": "clarify", "message": report.message}, report.planner


def _grade(planned: dict[str, Any], label: Any) -> Grade:
    if planned["job"] == "clarify":
        return "right" if label == "ask" else "asked"
    if isinstance(label, str):
        return "right" if describe_plan(planned) == label else "wrong"
    fields = dict(label)
    tables = fields.pop("in", [])
    tables = [tables] if isinstance(tables, str) else tables
    expected = dict(_STEPS[fields.pop("do")]) | fields
    urns = planned.get("datasets", [])
    same_tables = len(urns) == len(tables) and all(map(_is_named, urns, tables))
    rest = {key: value for key, value in planned.items() if key not in ("datasets", "description")}
    return "right" if same_tables and rest == expected else "wrong"


def _is_named(urn: str, name: str) -> bool:
    platform, _, ending = name.rpartition(":")
    return f".{name_of(urn)}".endswith(f".{ending}") and platform in ("", platform_of(urn))


def main(planner: str = "rules") -> int:
    grades: Counter[Grade] = Counter()
    by_model = 0
    with tempfile.TemporaryDirectory() as home:
        settings = load_settings(catalog=["demo"], planner=planner)
        with Warrant(settings.model_copy(update={"home": Path(home)})) as warrant:
            for result in score(warrant):
                grades[result.grade] += 1
                by_model += result.planner == "ollama" and result.planned["job"] != "clarify"
                if result.grade != "right":
                    print(f"{result.grade}: {result.goal}\n    {result.planned}", flush=True)
    right, asked, wrong = grades["right"], grades["asked"], grades["wrong"]
    print(f"{right} of {grades.total()} right, {asked} needless questions, {wrong} wrong")
    if planner != "rules":
        print(f"The model's own proposal was the plan for {by_model} of them")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
