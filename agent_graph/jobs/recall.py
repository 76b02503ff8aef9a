"""Why was that, who must be told, what next, and what can Warrant do?"""

from pathlib import Path
from typing import Any, Final

from agent_graph.adapters.inputs import read_text
from agent_graph.adapters.output import inside
from agent_graph.jobs import offline_planner
from agent_graph.jobs.job import Job
from agent_graph.planner.intents import Intent
from agent_graph.planner.offline import example_of
from agent_graph.runtime.context import Context
from agent_graph.runtime.recollection import last_result, runs_of
from agent_graph.runtime.request import Request
from agent_graph.views.phrases import describe_plan
from agent_graph.views.report import Report
from guards.core.canonical import plain
from guards.core.case import Case, Evidence, Judgement
from guards.core.policy import Policy
from guards.core.snapshot import Snapshot
from guards.jobs.recall.answers import ABOUT_A_RESULT, LABELS, Earlier, RecallStep, recall

_MOST_FILES: Final = 8


class RecallJob(Job[RecallStep]):
    step = RecallStep
    labels = LABELS

    def observe(
        self, step: RecallStep, request: Request, policy: Policy, context: Context
    ) -> Evidence:
        facts: dict[str, Any] = {}
        if step.about in ABOUT_A_RESULT:
            facts["earlier"] = plain(_earlier(step, request, context))
        elif step.about == "help":
            able = (each for each in offline_planner().intents if each.step and each.description)
            facts["abilities"] = [[each.description, example_of(each)] for each in able]
        elif step.about != "answer":
            facts["runs"] = runs_of(context)
        return Evidence(Snapshot({}), facts)

    def judge(self, case: Case) -> Judgement:
        return recall(case)


def _earlier(step: RecallStep, request: Request, context: Context) -> Earlier:
    report = last_result(request, context)
    return Earlier(
        run=report.run or "",
        title=describe_plan(report.plan),
        verdict=(report.verdict or report.outcome).replace("_", " "),
        message=report.message,
        next_step=report.next_step,
        findings=report.findings,
        impact=report.impact,
        sources=report.sources,
        approval=report.approval.state if report.approval else "",
        files=_sql_of(report, context) if step.about == "files" else {},
    )


def _sql_of(report: Report, context: Context) -> dict[str, str]:
    """The stages of a migration, which are the files in its numbered folders."""
    paths = [each.path for each in report.artifacts if each.path.endswith(".sql")]
    paths = [path for path in paths if path[0].isdigit()] or paths

    def read() -> dict[str, str]:
        folder = context.workdir / Path(report.out or "")
        return {path: read_text(inside(folder, path)) for path in paths[:_MOST_FILES]}

    return context.exchanges.exchange("files", paths, read)


def _intent(about: str, description: str, examples: str, **more: Any) -> Intent:
    step = {"job": "recall", "about": about}
    return Intent(about, description, examples, step, "none", only_reads=True, **more)


def _of_a_result(about: str, description: str, examples: str, **more: Any) -> Intent:
    return _intent(about, description, examples, is_about_a_result=True, **more)


INTENTS: Final = (
    _of_a_result(
        "why",
        "say why the last result came out so",
        "why | why not | why is that | why is it blocked | how come | explain that | the reason"
        " | explain the verdict | what is blocking it | why did it fail | why does it need review"
        " | what makes it risky | explain why | why so | what is the reason | explain the result"
        " | why review | why though | why that verdict | what made it risky | what is the problem"
        " | why is that bad | why is that a problem | explain | what makes you say that"
        " | what is the issue | says who | why the block | on what grounds | what is the hold up"
        " | justify that | what is the evidence | walk me through that | how did you decide"
        " | which part is the problem | what is the reasoning | why is it risky"
        " | why would that break | what is wrong with that | what triggered that"
        " | what is that based on | why do you say that | how did you get to that"
        " | what is that verdict based on",
        restates=("change", "incident", "investigation"),
    ),
    _of_a_result(
        "owners",
        "say who must be told",
        "who do I need to tell | who should I tell | who do I tell | who must be told"
        " | who needs to know | who owns those | who owns the affected | who do I have to talk to"
        " | who needs a heads up | who should I give a heads up | who is affected"
        " | which teams are affected | who has to sign off | which teams do I tell | who to tell"
        " | whom do I tell | who should know | who do I need to talk to | who should I contact"
        " | who needs a message | which owners are affected | owners I need to contact"
        " | which teams do I coordinate with | who is going to be mad | who will be upset"
        " | anyone I should warn | who do I have to clear this with | which people does this hit"
        " | who is on the other end | who owns the stuff that breaks | people to notify"
        " | who gets a heads up | who needs to approve this | who will be affected | give me names"
        " | who do I run this by | who should hear about it | whose day will I ruin"
        " | who is going to complain | who owns all that | who should I warn | who do I warn"
        " | whose stuff breaks | who owns them | who do I need sign off from"
        " | which teams need to know | who do I cc | names of the people affected"
        " | people affected | who do I ping | whose blessing | whose sign off"
        " | who would I need to warn",
    ),
    _of_a_result(
        "dashboards",
        "list only the dashboards that it reaches",
        "which dashboards are affected | only the dashboards | just the dashboards"
        " | dashboards only | any dashboards | which dashboards | which dashboards are hit"
        " | which dashboards break | what about dashboards | any dashboards affected"
        " | show only the dashboards | only show dashboards | filter that to dashboards"
        " | narrow it to dashboards | only care about dashboards | which of those are dashboards"
        " | does it reach any dashboards | dashboards in that list | limit it to dashboards"
        " | affected dashboards | list the affected dashboards",
    ),
    _of_a_result(
        "next",
        "say what to do next",
        "what should I do next | what next | next steps | what now | what do I do"
        " | how do I proceed | what do you recommend | what are my options | what should I do"
        " | what is next | how should I proceed | what would you suggest | now what"
        " | where do I start | how do I move forward | what is the plan"
        " | how do I get this unblocked | what would you do | what is the way forward"
        " | how do we get there | any way around it | what needs to happen first"
        " | what is step one | what do I need to fix first | where do we go from here"
        " | what is my next move | how do I get past that | what do I do about it"
        " | what is the first step | what should I do instead | how do I unblock it"
        " | what are the steps",
        restates=("change", "incident", "investigation"),
    ),
    _of_a_result(
        "message",
        "draft a message to the owners",
        "draft a message to the owners | draft a message | give me a message"
        " | message for the owners | tell the owners | draft an email | email the owners"
        " | slack message | let the owners know | draft a heads up | message the owners"
        " | write something to send | draft something for the owners | something I can send"
        " | something I can paste | write that up | can you draft it | put together a message"
        " | a message for them | word an email | something to send to the owners"
        " | turn that into a slack post | ping them | write the email | draft something"
        " | a message I can send | write to the owners | write them a message | write the message",
    ),
    _of_a_result(
        "files",
        "show the safe way to make it, with its SQL",
        "show me the sql | the safe way | what is the safe way | a safe way"
        " | how do I do it safely | show the migration | what is the migration plan"
        " | migration script | show the scripts | generate the migration"
        " | how can I do this without breaking | show the ddl | the sql for that | what is the sql"
        " | how do I roll it out | rollback | generate the scripts | see the sql"
        " | write the migration | what would the migration look like | see the ddl"
        " | the alter statement | script it | sql please | the scripts | the actual statements"
        " | what do I run | write the sql for it | migration sql | what sql do I run"
        " | give me the ddl | the migration files | what would the sql look like | safe rollout"
        " | rollout plan | a way to do it without breaking | backwards compatible",
    ),
    _intent(
        "waiting",
        "list what waits for approval",
        "what is waiting for my approval | what waits for me | pending approvals"
        " | anything pending | what needs my approval | anything to approve"
        " | what do I need to approve | my queue | waiting on me | waiting for me"
        " | what do I have to approve | my approvals | open approvals | what is pending"
        " | need my sign off | anything to review | what needs my attention | what is in my inbox"
        " | blocked on me | what is on my plate | what needs me | my to-do list"
        " | am I holding anything up | awaiting me | awaiting my approval | approvals outstanding"
        " | approvals for me | anything I need to sign off | anything for me | stuck on me"
        " | waiting for approval",
    ),
    _intent("approval", "", "approve it | approve everything | apply the writes | sign off"),
    _intent(
        "help",
        "say what I can do",
        "what can you do | what are you | how do you work | how can you help | what can I ask"
        " | your capabilities | who are you | what do you do | how do I use this"
        " | what can you help with | your commands | what is this bot | examples of what to ask"
        " | how do I get started | what are you good for | how does this work"
        " | what are you able to do | what are you for | what kind of things can you do"
        " | what can this thing do",
    ),
)
JOB = RecallJob()
