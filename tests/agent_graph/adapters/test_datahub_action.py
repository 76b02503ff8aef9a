"""The manual's recipe, in the real pipeline. That pins its own SDK, so it has its own Python."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml

from agent_graph.config.settings import Settings
from agent_graph.event_queue.attempt import attempt
from guards.jobs.incident.datahub_events import new_failure
from tests.support import events as e
from tests.support import metadata as m
from tests.support.browser import serving
from tests.support.holds import SALES, SHOP
from tests.support.incidents import assertion_event

ROOT = Path(__file__).parents[3]
PYTHON = os.getenv("WARRANT_TEST_ACTIONS_PYTHON")
CHECK = "urn:li:assertion:price"
STAMP = {"time": 1767225600000, "actor": "urn:li:corpuser:ci"}
RUN_PIPELINE = """
import json, sys
from datahub_actions.pipeline.pipeline import Pipeline
pipeline = Pipeline.create(json.load(sys.stdin))
pipeline.run()
pipeline.close()
"""


def logged(urn, name, value, before=None, change="UPSERT"):
    def aspect(fields):
        return {"contentType": "application/json", "value": json.dumps(fields)}

    event = {"entityType": urn.split(":")[2], "entityUrn": urn, "changeType": change}
    event |= {"aspectName": name, "aspect": aspect(value), "created": STAMP}
    event |= {"previousAspectValue": aspect(before)} if before else {}
    return {"event_type": "MetadataChangeLogEvent_v1", "event": event}


def incident(state="ACTIVE", **more):
    return {"type": "FIELD", "title": "Bad", "entities": [SALES], "status": {"state": state}} | more


def checked(result):
    envelope = assertion_event(CHECK, SALES, assertionResult=result)
    return envelope | {"event": envelope["event"] | {"auditStamp": STAMP, "version": 0}}


FAILED_RUN = {"runId": "1", "asserteeUrn": SALES, "result": {"type": "FAILURE"}}
NEWS = [
    checked("FAILURE"),
    logged(CHECK, "assertionRunEvent", FAILED_RUN),
    logged("urn:li:incident:new", "incidentInfo", incident()),
    logged("urn:li:incident:back", "incidentInfo", incident(), incident("RESOLVED")),
]
NO_NEWS = [
    checked("SUCCESS"),
    logged(CHECK, "assertionInfo", {"type": "FIELD"}),
    logged("urn:li:incident:new", "incidentInfo", incident(priority=0), incident()),
    logged("urn:li:incident:new", "incidentInfo", incident("RESOLVED"), incident()),
    logged("urn:li:incident:old", "incidentInfo", incident(), change="RESTATE"),
    logged("urn:li:incident:warrant-1", "incidentInfo", incident()),
    logged(SALES, "globalTags", {"tags": [{"tag": "urn:li:tag:Warrant-Quarantine"}]}),
]


def test_only_failed_assertions_and_newly_opened_incidents_are_news():
    assert [bool(new_failure(each["event"])) for each in NEWS] == [True] * len(NEWS)
    assert [new_failure(each["event"]) for each in NO_NEWS] == [None] * len(NO_NEWS)


@pytest.mark.slow
@pytest.mark.skipif(not PYTHON, reason="no Actions framework: see .ci/actions")
def test_the_pipeline_forwards_each_failure_once(catalog, tmp_path):
    (tmp_path / "events").write_text("\n".join(map(json.dumps, [*NO_NEWS, *NEWS, *NEWS])))
    manual = (ROOT / "docs/team.md").read_text()
    recipe = yaml.safe_load(re.search(r"```yaml\n(name: warrant\n.*?)```", manual, re.DOTALL)[1])
    recipe["source"] = {"type": "action_source:FileSource", "config": {"path": "events"}}
    recipe["options"] |= {"failed_events_dir": str(tmp_path)}
    source = catalog(*SHOP, m.assertion(CHECK, SALES, "price"))
    with serving(Settings(catalog=[source], home=tmp_path / "home", event_secret=e.SECRET)) as site:

        def run_pipeline(secret):
            recipe["action"]["config"] = {"url": site.url, "secret": secret}
            paths = os.pathsep.join(map(str, (ROOT, ROOT / "tests/support")))
            environment = os.environ | {"PYTHONPATH": paths, "DATAHUB_TELEMETRY_ENABLED": "false"}
            options = {"env": environment, "capture_output": True, "text": True}
            return subprocess.run([PYTHON, "-c", RUN_PIPELINE], input=json.dumps(recipe), **options)

        refused = run_pipeline("whsec_d3Jvbmc=")
        assert (refused.returncode, "Warrant answered 401" in refused.stderr) == (1, True)
        done = run_pipeline(e.SECRET)
        assert done.returncode == 0, done.stderr
        queue = site.warrant.event_queue()
        runs = [each["run"] for each in queue.listing(9)["events"]]
        for run in runs:
            attempt(queue, run, 1, "here", back_off=())
        reports = [site.warrant.show(run) for run in runs]
    assert [each.verdict for each in reports] == ["quarantine"] * 3
    assert reports[-1].details["failures"][0]["columns"] == ["price"]
