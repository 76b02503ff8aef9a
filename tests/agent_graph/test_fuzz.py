"""Whatever text the project's own parsers are given, they answer it or refuse it."""

import json
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agent_graph.adapters.workflow_file import parse_workflows
from agent_graph.jobs import offline_planner
from agent_graph.jobs.incident_events import event_in
from agent_graph.runtime.replay import replay
from guards.core import urns
from guards.core.errors import WarrantError
from guards.core.field_paths import column_name
from guards.core.plan import Plan
from guards.dbt import template
from guards.dbt.jinja import without_jinja
from guards.jobs.incident.rule import parse_rule
from guards.records.warrants.envelope import InvalidWarrantError, unseal
from guards.records.warrants.readable import open_readable
from guards.sql.column_types import parse_type, type_parameters
from tests.support.incidents import assertion_event
from tests.support.runs import rechained

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "stored" / "first"
DIALECTS = st.sampled_from(["", "snowflake", "postgres", "bigquery", "hive", "tsql", "clickhouse"])
VALUES = st.sampled_from([None, True, -1, 1.5, 2**63, "", "x", "\0", [], [None], [[]], {}, {"": 1}])
PREVIOUS = st.sampled_from(
    [None, Plan(job="change", operation="rename"), Plan(job="fixtures"), Plan(job="question")]
)


def made_of(pieces, joint=""):
    piece = st.sampled_from(pieces.split("|"))
    return st.lists(piece | piece | st.text(max_size=2), max_size=16).map(joint.join)


@st.composite
def damaged(draw, document):
    """One value, at any depth, is replaced or taken out."""
    holder = root = deepcopy(document)
    while True:
        key = draw(
            st.sampled_from(list(holder if isinstance(holder, dict) else range(len(holder))))
        )
        inner = holder[key]
        if not (inner and isinstance(inner, dict | list) and draw(st.integers(0, 4))):
            break
        holder = inner
    if draw(st.integers(0, 3)):
        holder[key] = draw(VALUES)
    else:
        del holder[key]
    return root


@given(made_of("urn:li:|dataset:|schemaField:|dataFlow:|dataPlatform:|(|)|,|%2C|%28|a|PROD"))
@example("urn:li:dataset:(" * 3000 + "a,b" + ",b)" * 3000)
def test_urns(text):
    assert ",".join(urns.key_parts(text)) in text
    assert urns.platform_of(text) in text
    assert isinstance(urns.name_of(text), str)
    assert (urns.split_field_urn(text) or ("",))[0] in text
    with suppress(WarrantError):
        assert urns.dataset_key(text).environment in text


@given(made_of("[type=|[key=|[version=|]|].|.|a|\n"))
@example("[type=" * 200_000)
def test_field_paths(text):
    assert len(column_name("[version=2.0]." + text)) <= len(text)


@given(
    made_of(
        "array|struct|map|varchar|decimal|timestamp|interval|enum|nullable|int|vector|object| with"
        " time zone|<|>|(|)|[|]|,|:| |a|1|1.5|²|-|'|max|=",
    ),
    DIALECTS,
)
@example("nullable<array", "")
@example("varchar(" * 30 + "1" + ")" * 30, "postgres")
@example("varchar(²)", "")
@example(f"varchar({'1' * 5000})", "")
def test_column_types(text, dialect):
    parsed = parse_type(text, dialect)
    assert parsed is None or all(number >= 0 for number in type_parameters(parsed))


@given(
    made_of(
        "drop|rename|retype|change|the type of|column|to|from|as|and|not|don't|orders|a.b|`a`|\"|'"
        "|test data|rows|seed|1,000|1.5k|1e9|²|٣|million|who owns|null|negative|should be|between"
        "|>|=|varchar(|)|,|;|?|.|->|what about|İ|ß|urn:li:dataset:(|dbt model|rule|where|wrong",
        " ",
    ),
    PREVIOUS,
)
def test_goals(goal, previous):
    assert all(intent.examples for intent in offline_planner().intents_in(f"{goal} {previous}"))


@given(
    made_of(
        "a|b.a|unique(|date_add(|date_trunc(|if(|count(|)|)|,|>|in|not|'x'|1|over ()|::|*", " "
    ),
    DIALECTS,
)
def test_rules(text, dialect):
    with suppress(WarrantError):
        assert parse_rule(text, dialect, ["a"]).columns == ("a",)


@given(made_of("{{|}}|{%|%}|{#|#}|config(|ref('a')|)|macro |endmacro|set a|endset|'|\"|\\| |x"))
def test_templates(text):
    assert len(template.masked(text, "").sql) == len(text)
    assert template.after_config(text) <= len(text)
    assert template.rendered(text, "") == text or "{" in text


@pytest.mark.parametrize("opening", ["{{", "{#", "{% ", "{% macro a %}", "{{config(}}"])
def test_a_template_that_never_closes_is_searched_once_and_kept(opening):
    """Searched again from each opening, it would take hours."""
    text = opening * 200_000
    assert template.masked(text, "").sql == text
    assert without_jinja(text, str) in (text, None)


@given(data=st.data())
@pytest.mark.parametrize(
    ("opened", "name"), [(unseal, "held/warrant.json"), (open_readable, "totals.sql.lease.json")]
)
def test_envelopes(opened, name, data):
    document = json.loads((STORED / name).read_bytes())
    changed = data.draw(damaged(document).filter(lambda other: other != document))
    with pytest.raises(InvalidWarrantError):
        opened(json.dumps(changed))


@given(
    damaged(assertion_event("urn:li:assertion:a", "orders", assertionResult="FAILURE"))
    | damaged(json.loads((STORED / "event.json").read_bytes()))
)
def test_events(document):
    with suppress(WarrantError):
        assert event_in(document, "event.json").failures


@given(st.integers(0, 400), made_of("!!int |!!set |!!binary |&a |*a|<<: |? |[|]|{|}|: |\n|- |\t|1"))
@settings(max_examples=50)
def test_workflows(place, inserted):
    text = (STORED / "workflows.yml").read_text("utf-8")
    with suppress(WarrantError):
        assert parse_workflows(text[:place] + inserted + text[place:], "flows.yml").workflows


@given(data=st.data())
@settings(max_examples=25)
@pytest.mark.parametrize("name", ["clarified-question", "drop-unread-column"])
def test_traces_with_a_new_chain(name, data):
    content = (ROOT / "traces" / f"{name}.jsonl").read_bytes()
    lines = [json.loads(line) for line in content.splitlines()]
    place = data.draw(st.integers(0, len(lines) - 2) | st.just(0))
    lines[place] = data.draw(damaged(lines[place]))
    Path("forged.jsonl").write_bytes(rechained(lines))
    with suppress(WarrantError):
        assert replay(Path("forged.jsonl")).origin == "replay"
