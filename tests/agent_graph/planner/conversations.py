"""Score whole conversations on the showcase, as a person would hold them.

    python -m tests.agent_graph.planner.conversations typed|FILE [rules|ollama|ideal [EVERY_NTH]]

A label is `KIND [TABLE[.COLUMN]] [NEW NAME, TYPE OR OTHER TABLE]`, where the kind is an operation,
a topic or a job.
` + ` joins several, ` | ` parts alternatives, and text after ` > ` must be in the reply.
"""

import json
import re
import sys
import tempfile
from collections import Counter
from contextlib import chdir, nullcontext
from pathlib import Path

import yaml

from agent_graph.config.settings import load_settings
from agent_graph.runtime.dialogue import Dialogue
from agent_graph.runtime.service import Warrant
from guards.core.names import leaf
from tests.agent_graph.planner.ideal_model import HOST, ideal_model
from tests.support.metadata import SHARED_DATA, SHOWCASE

HERE = Path(__file__).parent
CHANGES = ("drop", "rename", "retype", "add", "require")
MOST_ANSWERS = 4


def typed_goals():
    """The goals are outside data, so only their labels are kept here, in the same order."""
    goals = json.loads((SHARED_DATA / "cases/goals.json").read_text("utf-8"))
    labels = yaml.safe_load((HERE / "typed_labels.yaml").read_text("utf-8"))
    return [
        (g["goal"], g["follows_previous"], label) for g, label in zip(goals, labels, strict=True)
    ]


def goals_in(path):
    """Each goal may name the one that it `follows`."""
    goals = yaml.safe_load(Path(path).read_text("utf-8"))
    return [(each["goal"], each.get("follows", False), each["label"]) for each in goals]


def score(warrant, goals):
    """Yield each goal with its grade and its report.

    It is `right`, `confirmed` if it took a "yes", `wrong`, or `missed` if it ends in a question or
    says that a half was left.
    """
    dialogue = Dialogue()
    for goal, follows, label in goals:
        dialogue = dialogue if follows is True else Dialogue()
        if isinstance(follows, str):
            _pursue(dialogue, follows, "?", warrant)
        report, answers = _pursue(dialogue, goal, label, warrant)
        grade = _grade(report, label)
        yield goal, "confirmed" if grade == "right" and "yes" in answers else grade, report


def _pursue(dialogue, goal, label, warrant):
    report, answers = dialogue.pursue(goal, warrant), []
    while len(answers) < MOST_ANSWERS and (answer := _needed_answer(report, goal, label, warrant)):
        answers.append(answer)
        report = dialogue.pursue(answer, warrant)
    dialogue.waiting = None
    return report, answers


def _needed_answer(report, goal, label, warrant):
    """Pick what the label names from what is offered. A person could do no more."""
    if report.outcome != "clarify":
        return None
    wanted = label.partition(" > ")[0]
    is_bare = wanted in ("model", "lease")  # Their labels name no table, so the goal's words do.
    names = set(re.findall(r"[\w?]+", goal.lower().rstrip("?") if is_bare else wanted.lower()))
    if offered := warrant.stored(report.run).whole["draft"]["asking"].get("offer"):
        return "yes" if label == "?" or _fits(offered, label) else None
    candidates = report.plan.get("candidates", ())
    is_any = "?" in names
    fitting = [
        each for each in candidates if is_any or leaf(each).lower().replace(" ", "_") in names
    ]
    return min(fitting, key=lambda each: "snowflake" not in each, default=None)


def _grade(report, label):
    if report.outcome == "clarify":
        return "right" if "ask" in label.split(" | ") else "missed"
    results = report.results or (report,)
    if not _fits([each.plan for each in results], label):
        is_half = any(_fits([r.plan for r in results], part) for part in label.split(" + "))
        return "missed" if is_half and "so I left it" in str(report.notes) else "wrong"
    said = " ".join(str([each.message, each.tables]) for each in results).lower()
    return "right" if label.partition(" > ")[2].lower() in said else "missed"


def _fits(steps, label):
    done = [each for step in steps for each in _requests(step or {"job": "error"})]
    kinds = [each[0] for each in done]
    if "files" in kinds and not set(CHANGES) & set(label.split()):
        done = [
            each for each in done if each[0] not in CHANGES
        ]  # To show the SQL, the last change is judged again.
    for alternative in label.partition(" > ")[0].lower().split(" | "):
        wanted = [part.split(" ", 2) for part in alternative.split(" + ")]
        is_all_done = all(any(_is(want, each) for each in done) for want in wanted)
        if is_all_done and {each[0] for each in done} == {want[0] for want in wanted}:
            changes = [each for each in done if each[0] in CHANGES]
            return all(any(_is(want, each) for want in wanted) for each in changes)
    return False


def _requests(step):
    for each in step.get("changes") or [step]:
        kind = next(filter(None, map(each.get, ("operation", "topic", "about", "action", "job"))))
        tables = {leaf(urn).lower() for urn in each.get("datasets") or [each.get("dataset", "")]}
        to = (each.get("to") or "").lower().removeprefix("urn:li:tag:")
        yield kind, tables, (each.get("column") or "").lower().replace(" ", "_"), to


def _is(wanted, done):
    kind, name, to = (*wanted, "", "")[:3]
    table, _, column = name.partition(".")
    is_same_column = column == done[2] or not (column or kind in CHANGES)
    is_same_table = table in ("", "?") or table in done[1]
    is_same_to = _spelt(done[3]).startswith(_spelt(to)) or to in ("?", *done[1])
    return kind == done[0] and is_same_table and is_same_column and is_same_to


def _spelt(to):
    """Pasted DDL gets its type in the dialect's own spelling."""
    for other, own in (
        ("text", "varchar"),
        ("numeric", "decimal"),
        ("integer", "int"),
        ("float", "double"),
    ):
        to = to.replace(other, own)
    return to.replace(" ", "")


def main(which, planner="rules", every_nth="1"):
    goals = typed_goals() if which == "typed" else goals_in(which)
    if every_nth != "1":
        goals = [each for each in goals if not each[1]][:: int(every_nth)]
    grades = Counter()
    is_ideal = planner == "ideal"
    chosen = {"planner": "ollama", "ollama_host": HOST} if is_ideal else {"planner": planner}
    model = ideal_model(goals) if is_ideal else nullcontext()
    with tempfile.TemporaryDirectory() as folder, chdir(folder), model:
        settings = load_settings(catalog=[str(SHOWCASE)])
        with Warrant(
            settings.model_copy(update=chosen | {"home": Path(folder, "home")})
        ) as warrant:
            for goal, grade, report in score(warrant, goals):
                grades[grade] += 1
                if grade != "right":
                    results = report.results or (report,)
                    done = [each for r in results for each in _requests(r.plan or {"job": "error"})]
                    print(f"{grade}: {goal}\n    {done}\n    {report.message[:200]}", flush=True)
    print(dict(grades))


if __name__ == "__main__":
    main(*sys.argv[1:])
