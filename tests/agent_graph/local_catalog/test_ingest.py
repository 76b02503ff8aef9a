"""DataHub's own ingestion pipeline and emitter, pointed at the embedded catalog."""

import os
from pathlib import Path

import pytest
from datahub.emitter.mcp import MetadataChangeProposalWrapper
from datahub.emitter.rest_emitter import DataHubRestEmitter
from datahub.metadata.schema_classes import TagAssociationClass
from datahub.specific.dataset import DatasetPatchBuilder

from agent_graph import local_catalog
from agent_graph.config.settings import NO_TELEMETRY
from agent_graph.local_catalog.files import list_files, read_file
from tests.agent_graph.local_catalog.clients import open_gms, table
from tests.support.metadata import SHARED_DATA, dataset, needs_shared

DEMO = Path(local_catalog.__file__).with_name("demo.json")


def ingest(path, url, **sink):
    os.environ.update(NO_TELEMETRY)
    from datahub.ingestion.run.pipeline import Pipeline
    from datahub.telemetry.telemetry import telemetry_instance

    telemetry_instance.enabled = False
    recipe = {
        "source": {"type": "file", "config": {"path": str(path)}},
        "sink": {"type": "datahub-rest", "config": {"server": url, **sink}},
    }
    pipeline = Pipeline.create(recipe, no_progress=True)
    pipeline.run()
    pipeline.raise_from_status()


def holds(found, wanted):
    """Whether `found` is `wanted` with no more than the SDK's defaults filled in."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(holds(found.get(k), v) for k, v in wanted.items())
    if isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(holds, found, wanted))
    return found == wanted


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "sink"),
    [
        (DEMO, {}),
        (DEMO, {"mode": "SYNC"}),
        (DEMO, {"endpoint": "OPENAPI"}),
        *(
            pytest.param(SHARED_DATA / "catalogs" / name, sink, marks=needs_shared)
            for name, sink in [
                ("bootstrap_mce.json", {}),
                ("dbt_siblings.json", {"mode": "SYNC"}),
            ]
        ),
    ],
    ids=lambda each: each.stem if isinstance(each, Path) else "-".join(each.values()) or "default",
)
def test_ingesting_a_file_gives_what_serving_it_does(home, path, sink):
    (file,) = list_files(path)
    with open_gms(home, "local") as ingested, open_gms(home, path) as served:
        ingest(path, ingested.url, **sink)
        for urn, name in {each[:2] for each in read_file(file)}:
            assert holds(ingested.value(urn, name), served.value(urn, name)), (urn, name)


@pytest.mark.parametrize("openapi", [True, False])
def test_emitter_patches_and_deletes_on_either_interface(serve, openapi):
    urn = table("orders")
    gms = serve(dataset(urn, tags=["old"]))
    with DataHubRestEmitter(gms.url, openapi_ingestion=openapi) as emitter:
        tagging = DatasetPatchBuilder(urn).add_tag(TagAssociationClass("urn:li:tag:new"))
        emitter.emit_mcps(tagging.build())
        assert gms.tags(urn) == {"old", "new"}

        emitter.emit(
            MetadataChangeProposalWrapper(
                entityUrn=urn, changeType="DELETE", aspectName="datasetKey"
            )
        )
        assert gms.batch_get([urn]) == []
