"""What Warrant sends, against DataHub's own schemas. The embedded catalog would accept more."""

import json
from functools import cache
from importlib.resources import files

import httpx
import pytest
from datahub.emitter.aspect import ASPECT_MAP
from datahub.emitter.serialization_helper import post_json_transform, pre_json_transform
from datahub.metadata.schema_classes import KEY_ASPECTS
from graphql import build_schema, execute_sync, parse, validate

from agent_graph.datahub import aspects
from tests.support.approvals import DROP, TABLE
from tests.support.faults import intercepted
from tests.support.metadata import SHARED_DATA

SCHEMAS = SHARED_DATA / "datahub-schema"


@cache
def schema_of(release):
    text = "\n".join(p.read_text("utf-8") for p in sorted((SCHEMAS / release).glob("*.graphql")))
    return build_schema(text, assume_valid=True)


def refusals(release, body):
    """Validate the document, and then its variables."""
    document = parse(body["query"])
    found = validate(schema_of(release), document)
    ran = found or execute_sync(schema_of(release), document, variable_values=body["variables"])
    return [{"message": e.message} for e in found or ran.errors or () if not e.path]


@pytest.fixture
def whole_life(catalog, open_warrant, raises_incident):
    """Judge, approve and undo a change, which takes every kind of request."""

    def run(handler):
        warrant = open_warrant(catalog(TABLE))
        with intercepted(handler):
            report = warrant.run(DROP)
            assert (report.verdict, report.gaps) == ("low_risk", ())
            assert warrant.approve(report.run).decision_status == 0
            assert warrant.undo(report.run).decision_status == 0
            assert warrant.holds().answer == "not_held"

    return run


@pytest.mark.skipif(not SCHEMAS.is_dir(), reason="../shared/data/datahub-schema is absent")
@pytest.mark.parametrize(("release", "lacking"), [("v1.5.0", 0), ("v1.0.0", 0), ("v0.14.1", 2)])
def test_every_graphql_request_suits_the_release(whole_life, release, lacking):
    accepted, refused = set(), set()

    def strict(request, forward):
        if request.url.path == "/api/graphql":
            body = json.loads(request.content)
            name = parse(body["query"]).definitions[0].name.value
            if errors := refusals(release, body):
                refused.add(name)
                return httpx.Response(200, json={"errors": errors})
            accepted.add(name)
        return forward()

    whole_life(strict)
    kept = {path.name: path for path in (files("agent_graph.datahub") / "queries").iterdir()}
    assert not refusals(release, {"query": kept.pop("me.graphql").read_text(), "variables": {}})
    assert (len(accepted), len(refused)) == (len(kept), lacking)


def is_within(sent, kept):
    if isinstance(sent, dict):
        return all(name in kept and is_within(value, kept[name]) for name, value in sent.items())
    if isinstance(sent, list):
        return len(sent) == len(kept) and all(map(is_within, sent, kept))
    return sent == kept


def test_every_created_aspect_is_whole_and_has_no_unknown_field(whole_life):
    created = []

    def noting(request, forward):
        if "createIfNotExists" in request.url.params:
            name = request.url.path.rpartition("/")[2]
            created.append((name, json.loads(request.content)["value"]))
        return forward()

    whole_life(noting)
    names = {name for name, _ in created}
    assert names == {"tagProperties", "propertyDefinition", "documentInfo", "incidentInfo"}
    for name, value in created:
        record = ASPECT_MAP[name].from_obj(post_json_transform(value))
        assert record.validate()
        assert is_within(value, pre_json_transform(record.to_obj())), name


def test_every_aspect_that_is_read_belongs_to_its_entity():
    """DataHub passes over a name that it does not know, so a misspelt one would read as absent."""
    asked = [(kind, aspects.asset_aspects(kind)) for kind in aspects.MAIN_ASPECT]
    for kind, names in (*asked, *aspects._DETAIL.items()):
        key = KEY_ASPECTS[kind]
        assert set(names) <= {key.ASPECT_NAME, *key.ASPECT_INFO["entityAspects"]}, kind
