from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from guards.core.case import Case
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.snapshot import Label
from guards.jobs.change import judge_change
from guards.jobs.explain import explanation
from guards.jobs.explain.cut import causal_cut
from guards.jobs.explain.facts import facts_of, with_only
from guards.jobs.explain.missing import rank_missing
from guards.jobs.incident.judge import judge_incident
from tests.support.graphs import as_snapshot, graphs, table
from tests.support.snapshots import NOW, asset, snapshot, urn

TARGET = table(0)
PLAN = Plan(job="change", datasets=(TARGET,), column="a", operation="drop")
SIGNALS = {"signals": [{"dataset": TARGET, "column": "a"}]}


@given(st.lists(st.booleans(), min_size=64, max_size=64))
def test_a_cut_is_sufficient_and_minimal_for_any_guard(answers):
    def decide(facts):
        return str(answers[sum(2**fact for fact in facts)])

    cut = causal_cut(range(6), decide)
    assert decide(cut) == decide(range(6))
    assert all(decide([f for f in cut if f != spared]) != decide(cut) for spared in cut)


@given(graphs(), st.sampled_from([judge_change, judge_incident]), st.data())
@settings(max_examples=40)
def test_each_cut_is_sufficient_and_minimal(nodes, guard, data):
    case = Case(PLAN, as_snapshot(nodes), Policy(), NOW, SIGNALS)
    judgement = guard(case)
    subject = data.draw(st.sampled_from([None, *(entry.urn for entry in judgement.impact)]))
    found = explanation.explain(case, guard, subject)
    named = {(fact.subject, fact.fact) for fact in found.cut}
    cut = [f for f in facts_of(case, judgement.impact) if (f.subject, f.text) in named]

    def decide(facts):
        reduced = replace(case, snapshot=with_only(case.snapshot, {TARGET}, facts))
        return explanation.decision_of(guard(reduced), subject)

    assert decide(cut) == found.decision == explanation.decision_of(judgement, subject)
    without = [decide([other for other in cut if other is not fact]) for fact in cut]
    assert without == [fact.without for fact in found.cut]
    assert found.decision not in without


def test_missing_evidence_is_ranked_by_what_it_would_settle_under_the_policys_weights():
    wide, vital = asset(urn("wide"), inputs=[TARGET]), asset(urn("vital"), inputs=[TARGET])
    vital = replace(vital, labels=(Label("urn:li:tag:critical", "critical"),))
    behind = [asset(urn(f"behind{n}"), inputs=[wide.urn]) for n in range(2)]
    case = Case(PLAN, snapshot(asset(TARGET, "a"), wide, vital, *behind), Policy(), NOW)

    def ranking(**weights):
        weighted = replace(case, policy=Policy(explain=weights))
        return [(m.subject, m.weight) for m in rank_missing(weighted, judge_change(case).impact)]

    assert ranking() == [(vital.urn, 6), (wide.urn, 3)]
    assert ranking(critical=0) == [(wide.urn, 3), (vital.urn, 1)]
