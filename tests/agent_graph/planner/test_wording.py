import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_graph.planner.draft import TOPICS, PlanDraft
from agent_graph.planner.rules.goals import read_goal
from agent_graph.planner.rules.incidents import rule_for


@pytest.mark.parametrize(
    "to",
    [
        "NUMERIC(12,2)",
        "double precision",
        "array<string>",
        "text[]",
        "INT unsigned",
        "TIMESTAMP_TZ",
    ],
)
def test_a_new_type_keeps_its_spelling(to):
    draft = read_goal(f"can I change a.b to {to}?")
    assert (draft.intent, draft.options) == ("retype", {"to": to})


@pytest.mark.parametrize(
    "goal",
    [
        "no, we aren't dropping a.b",
        "I do not think we should drop a.b",
        "we decided not to rename a.b to c",
        "drop all columns but b from a",
        "change a.b to varchar(10) and rename it to c",
        "who dropped a.b?",
        "revenue dropped in sales",
        "delete the data in a.b",
        "a.b has negative values, drop them",
        "test data for a but not b",
        "don't make test data for a",
    ],
)
def test_a_goal_that_is_not_one_plain_request_is_objected_to(goal):
    assert read_goal(goal).objection


@pytest.mark.parametrize(
    "goal",
    [
        "why can't I drop a.b",
        "we don't need a.b anymore can we drop it",
        "I dropped a.b, what breaks?",
        "who uses a.b? I want it gone",
    ],
)
def test_a_negation_or_a_question_elsewhere_does_not_hide_the_change(goal):
    draft = read_goal(goal)
    assert (draft.intent, draft.objection) == ("drop", None)


@pytest.mark.parametrize("name", ["drop_reason", "`rename`", '"test data"', "t.owner", "isDeleted"])
def test_a_name_is_never_read_as_wording(name):
    assert read_goal(f"what does {name} mean").intent == "meaning"


@pytest.mark.parametrize(
    ("goal", "has_rule"),
    [("a.b went negative", True), ("a.b is not negative", False), ("a.b looks wrong", False)],
)
def test_an_incident_has_a_rule_only_where_the_words_make_it_plain(goal, has_rule):
    assert ("rule" in read_goal(goal).options) == has_rule


@pytest.mark.parametrize(
    ("column", "sql"), [("net", "net"), ("Net Sales", '"Net Sales"'), ("select", '"select"')]
)
def test_a_rule_quotes_a_column_that_needs_it(column, sql):
    assert rule_for("{column} >= 0", column) == f"{sql} >= 0"


QUESTIONS = ["who owns a", "what reads a.b", "what does a.b mean", "is a.b pii", "what feeds a"]
CHANGES = ["drop it", "rename it to c", "get rid of it", "make it a bigint", "truncate it"]


@given(
    question=st.sampled_from(QUESTIONS),
    change=st.sampled_from(CHANGES),
    form=st.sampled_from(["{0}? can I {1}", "{0} if we {1}", "{1}. {0}", "{0}, then {1}"]),
    case=st.sampled_from([str.lower, str.upper]),
)
def test_a_goal_that_asks_for_a_change_is_never_a_mere_question(question, change, form, case):
    assert read_goal(case(form.format(question, change))).intent not in TOPICS


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*QUESTIONS, *CHANGES, *"`'\"(.,"]) | st.text(max_size=6)))
def test_any_text_gives_a_draft_that_survives_a_checkpoint(pieces):
    draft = read_goal(" ".join(pieces))
    assert PlanDraft.model_validate(draft.as_json()) == draft
