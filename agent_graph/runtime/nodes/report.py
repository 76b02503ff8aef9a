"""Let the model put a verdict in its own words, now that nothing can change it."""

from agent_graph.planner.model.explanation import explain
from agent_graph.planner.model.ollama import Ollama
from agent_graph.runtime.context import Context
from agent_graph.runtime.state import StepState, Update, judgement_of, plan_of
from agent_graph.views.phrases import describe_plan
from guards.core.errors import UnavailableError


def report(state: StepState, context: Context) -> Update:
    if state.get("error") or state.get("planner") != "ollama" or not state.get("judgement"):
        return {}
    plan = plan_of(state)
    if plan.job in ("question", "recall"):  # The answer is its own explanation.
        return {}
    context.progress("Explaining")
    ollama = Ollama(context.exchanges, context.settings)
    try:
        return {
            "explanation": explain(
                describe_plan(plan.listed()), judgement_of(state, context.evidence), ollama
            )
        }
    except UnavailableError as error:
        note = f"The model's explanation is left out: {error}."
        return {"notes": [*state.get("notes", []), note]}
