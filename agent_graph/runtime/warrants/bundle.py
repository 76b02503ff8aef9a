"""One signed bundle for an incident: its containment, recoveries, replays and causal cuts."""

import json
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from agent_graph.adapters.output import publish, write_manifest, write_texts
from agent_graph.datahub.records import current_passport
from agent_graph.runtime.context import Context
from agent_graph.runtime.warrants.signing import keep, kept_path, sign, warrant_path
from agent_graph.views.report import Report
from guards.core.errors import InputError
from guards.core.manifest import Package
from guards.records.warrants.envelope import InvalidWarrantError, unseal
from guards.records.warrants.record import Issued, Record


def bundle(explained: Report, out: str, context: Context) -> Report:
    """Bind every record that descends from the run's own, kept here or current in the catalog."""
    own = next(_opened([kept_path(context.settings.home, explained.run or "")]), None)
    if own is None:
        raise InputError(f"a bundle starts from a signed record: `warrant approve {explained.run}`")
    datasets = own.record.request.get("datasets", ())
    known = [
        *_opened(sorted((context.settings.home / "warrants").glob("*.json"))),
        *filter(None, (current_passport(context.gms, urn) for urn in datasets)),
    ]
    chain = {own.record.id: own.record}
    while later := {
        each.record.id: each.record
        for each in known
        if each.record.parent in chain
        and each.record.id not in chain
        and each.record.kind != "bundle"
    }:
        chain |= later
    contents = {
        "cuts.json": explained.details,
        "records.json": [r.model_dump(mode="json") for r in chain.values()],
    }
    try:
        write_texts(
            context.staging, {p: json.dumps(v, indent=2) + "\n" for p, v in contents.items()}
        )
        artifacts = write_manifest(
            context.staging, "bundle", Package(dict.fromkeys(contents, tuple(datasets)))
        )
        publish(context.staging, context.workdir / out, artifacts)
    finally:
        shutil.rmtree(context.staging, ignore_errors=True)
    record = Record(
        kind="bundle",
        request=own.record.request,
        artifacts=tuple(artifacts),
        details={"records": {each.id: f"{each.kind}: {each.verdict}" for each in chain.values()}},
        parent=own.record.id,
    )
    name = f"{explained.run}-bundle"
    place = keep(context, sign(context, record, run=name, at=context.now()), name, out)
    path = warrant_path(place, Path(out), context.settings.home, name)
    return explained.model_copy(
        update={"out": out, "artifacts": tuple(artifacts), "warrant": str(path)}
    )


def _opened(paths: Iterable[Path]) -> Iterator[Issued]:
    for path in paths:
        try:
            yield unseal(path.read_text(encoding="utf-8"))
        except (OSError, UnicodeDecodeError, InvalidWarrantError):
            continue
