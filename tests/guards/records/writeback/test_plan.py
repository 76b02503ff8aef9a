from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from guards.core.case import Case, Judgement
from guards.core.markdown import as_code, in_markdown
from guards.core.plan import Plan
from guards.core.policy import Policy
from guards.core.verdict import Check, Finding, Verdict
from guards.records.warrants.record import Record
from guards.records.writeback.eligibility import reasons_against
from guards.records.writeback.marks import (
    PROTECTIONS,
    SCORE,
    TAG_PREFIX,
    description_block,
    is_taken_off,
    with_block,
    without_blocks,
)
from guards.records.writeback.plan import NewIncident, Note, Proposal, Result, Tag, plan_writes
from guards.records.writeback.undo import undoing
from tests.support.snapshots import NOW, asset, snapshot, urn

ORDERS, GONE = urn("orders"), urn("gone")
FEATURE = "urn:li:mlFeature:(shop,spend)"
MODEL = "urn:li:mlModel:(urn:li:dataPlatform:mlflow,churn,PROD)"
ASSETS = snapshot(
    asset(ORDERS),
    asset(GONE, presence="removed"),
    asset(FEATURE, inputs=[ORDERS]),
    asset(MODEL, inputs=[FEATURE]),
)
CASE = Case(Plan(job="change"), ASSETS, Policy(), NOW)
PASSED = Judgement(Verdict("pass", "low_risk"), "")
RECORD_ID = "warrant-" + "0" * 32
MARKUP = st.text("a *_`[]()<>!#|\\\n@:&", min_size=1)


def planned(**fields):
    proposal = Proposal("passport", "Title", (), (ORDERS,), **fields)
    record = Record(
        kind="passport", request={}, own_incidents=("urn:li:incident:1",) * len(proposal.incidents)
    )
    return plan_writes(proposal, record, CASE, PASSED, defined=())


def test_an_incident_on_a_model_goes_on_its_dataset_and_names_the_model():
    write = planned(incidents=(NewIncident(MODEL, "key", "FIELD", "Bad input", "Text"),)).writes[-1]
    assert (write.value["asset"], write.value["title"]) == (
        ORDERS,
        "Bad input (mlflow ML model churn)",
    )


def test_a_plan_is_eligible_only_with_its_proofs_its_guards_and_live_targets():
    plan = planned(tags=(Tag(ORDERS, "Held"),))
    crashed = replace(
        PASSED, verdict=Verdict("block", "blocked", (Finding("guard-failed", "", ""),))
    )
    assert reasons_against(plan, CASE, PASSED, [Check("dbt", "not_run")]) == []
    assert reasons_against(plan, CASE, PASSED, [Check("parity", "fail")]) == [
        "the check `parity` failed"
    ]
    assert reasons_against(plan, CASE, crashed, []) == ["a guard failed"]
    for target in (GONE, urn("never_read")):
        assert reasons_against(planned(tags=(Tag(target, "Held"),)), CASE, PASSED, [])


def test_an_incident_skips_a_deleted_dataset_on_its_way_upstream():
    assets = snapshot(*ASSETS.assets.values(), asset(MODEL, inputs=[GONE, FEATURE]))
    proposal = Proposal("containment", "", (), (), incidents=(NewIncident(MODEL, "", "", "", ""),))
    record = Record(kind="containment", request={}, own_incidents=("urn:li:incident:1",))
    plan = plan_writes(proposal, record, replace(CASE, snapshot=assets), PASSED, defined=())
    assert plan.writes[-1].value["asset"] == ORDERS


def test_an_incident_on_a_deleted_dataset_is_not_moved_to_the_one_it_read():
    assets = snapshot(asset(ORDERS), asset(GONE, presence="removed", inputs=[ORDERS]))
    proposal = Proposal("containment", "", (), (), incidents=(NewIncident(GONE, "", "", "", ""),))
    record = Record(kind="containment", request={}, own_incidents=("urn:li:incident:1",))
    plan = plan_writes(proposal, record, replace(CASE, snapshot=assets), PASSED, defined=())
    assert plan.writes[-1].value["asset"] == GONE


@pytest.mark.parametrize(("score", "written"), [(40, 40), (None, 0)])
def test_a_status_is_written_with_the_verdict_s_score(score, written):
    proposal = Proposal("passport", "Title", (), (ORDERS,), status="review")
    judgement = Judgement(Verdict("review", "review", score=score), "")
    plan = plan_writes(proposal, Record(kind="passport", request={}), CASE, judgement, defined=())
    assert plan.writes[-1].value[SCORE] == written


def test_undoing_takes_back_tags_and_incidents_and_revokes_only_a_passport():
    plan = planned(tags=(Tag(ORDERS, "Held"),), incidents=(NewIncident(ORDERS, "", "", "", ""),))
    taken_back = [("tag_removal", ORDERS), ("incident_resolution", "urn:li:incident:1")]
    *releases, notice = undoing(plan)
    assert [(write.kind, write.urn) for write in releases] == taken_back
    assert notice.urn.endswith(f"{plan.record.id}-withdrawn")
    containment = replace(plan, record=Record(kind="containment", request={}))
    assert list(undoing(containment)) == releases


def test_a_record_that_protects_is_listed_on_its_table():
    plan = planned(protects=True)
    assert (plan.writes[-1].urn, plan.writes[-1].value) == (ORDERS, {PROTECTIONS: plan.record.id})


def test_a_quarantine_stays_while_another_incident_holds_the_asset():
    quarantine, hold = TAG_PREFIX + "Quarantine", TAG_PREFIX + "Hold-1"
    assert is_taken_off(quarantine, [quarantine, hold])  # So no removal is sent.
    assert not is_taken_off(quarantine, [quarantine, "urn:li:tag:PII"])
    assert not is_taken_off(hold, [quarantine, hold])
    assert is_taken_off(hold, [quarantine])


def test_only_a_write_that_was_read_back_holds():
    states = ("proposed", "applied", "skipped", "failed", "unverified")
    assert [state for state in states if Result(state).holds] == ["applied", "skipped"]


@pytest.mark.parametrize(
    "change", [{"status": "x"}, {"valid_hours": 1}, {"notes": (Note(ORDERS, "a", "b"),)}]
)
def test_the_digest_covers_every_write(change):
    assert planned(**change).digest != planned().digest


@given(st.text(), MARKUP, MARKUP)
def test_a_block_converges_and_leaves_human_text_alone(human, about, text):
    block = description_block(about, text, RECORD_ID)
    once = with_block(with_block(human, description_block(about, "earlier", RECORD_ID)), block)
    assert once == with_block(human, block) == with_block(once, block)
    assert without_blocks(once) == human.strip()


def test_a_block_about_another_column_is_kept():
    first, second = (description_block(about, "is going", RECORD_ID) for about in "ab")
    assert with_block(with_block("", first), second) == f"{first}\n\n{second}"


@given(MARKUP)
def test_text_stays_text_in_markdown(text):
    line = " ".join(text.split())
    for written, kind in ((in_markdown(text), "text"), (as_code(text), "code_inline")):
        tokens = MarkdownIt().parseInline(written)[0].children
        # A word joiner after each @ keeps it from being a mention.
        shown = "".join(token.content for token in tokens).replace("\u2060", "")
        assert shown.strip() == line
        assert {token.type for token in tokens} <= {kind}
