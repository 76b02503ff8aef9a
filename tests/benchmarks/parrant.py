"""`check` on two manifests, beside Parrant, which must be on the PATH: `pipx install parrant`."""

import json
import os
import random
import shutil
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.measure import WARRANT, medians, ratio, run_command

COLUMNS = ["id", *(f"value_{number}" for number in range(1, 30))]
LAYERS = 5
DROPPED = "value_7"


def inputs_of(size):
    """A model of the first layer reads a source, and a later one two of the layer before it."""
    draw, width = random.Random(0), size // LAYERS
    names = [[f"layer_{layer}_part_{n}" for n in range(width)] for layer in range(LAYERS)]
    inputs = {name: [f"raw_{n}"] for n, name in enumerate(names[0])}
    for earlier, layer in pairwise(names):
        for own, name in zip(earlier, layer, strict=True):
            inputs[name] = [own, draw.choice([each for each in earlier if each != own])]
    return inputs


def query(columns, tables):
    if len(tables) == 1:
        listing = ", ".join(f"cast({name} as integer) as {name}" for name in columns)
        return f"with source as (select * from {tables[0]})\nselect {listing} from source"
    listing = [f"a.{name}" for name in columns[:20]] + [
        f"a.{n} + b.{n} as {n}" for n in columns[20:]
    ]
    return (
        f"with a as (select * from {tables[0]}), b as (select * from {tables[1]})\n"
        f"select {', '.join(listing)} from a left join b on a.id = b.id where a.value_1 > 0"
    )


def write_side(folder, size, lacking=None):
    """Write what `dbt docs generate` would, as far as either tool reads it."""
    manifest = {"nodes": {}, "sources": {}, "macros": {}, "exposures": {}}
    described = {"nodes": {}, "sources": {}}

    def id_of(name):
        return f"source.large.app.{name}" if name.startswith("raw") else f"model.large.{name}"

    def add(part, name, columns, **fields):
        place = {"database": "wh", "schema": "main", "name": name}
        known = {"unique_id": id_of(name), "package_name": "large", "columns": {}}
        stored = {"relation_name": f"wh.main.{name}", "original_file_path": f"models/{name}.sql"}
        manifest[part][id_of(name)] = place | known | stored | fields
        types = {c: {"name": c, "type": "INTEGER", "index": n} for n, c in enumerate(columns)}
        described[part][id_of(name)] = known | {"metadata": place, "columns": types}

    for name, inputs in inputs_of(size).items():
        columns = [each for each in COLUMNS if (name, each) != (lacking, DROPPED)]
        calls = [f"{{{{ ref('{each}') }}}}" for each in inputs]
        if len(inputs) == 1:
            source = {"resource_type": "source", "source_name": "app", "identifier": inputs[0]}
            add("sources", inputs[0], COLUMNS, **source)
            calls = [f"{{{{ source('app', '{inputs[0]}') }}}}"]
        add(
            "nodes",
            name,
            columns,
            resource_type="model",
            alias=name,
            language="sql",
            config={"materialized": "table"},
            raw_code=query(columns, calls),
            compiled_code=query(columns, [f"wh.main.{each}" for each in inputs]),
            depends_on={"nodes": list(map(id_of, inputs)), "macros": []},
        )
    folder.mkdir(parents=True)
    for name, content, version in (("manifest", manifest, 12), ("catalog", described, 1)):
        schema = f"https://schemas.getdbt.com/dbt/{name}/v{version}.json"
        about = {"dbt_schema_version": schema, "adapter_type": "duckdb", "project_name": "large"}
        (folder / f"{name}.json").write_text(json.dumps(content | {"metadata": about}))
    return folder / "manifest.json"


def seconds(home, size, parrant):
    base = write_side(home / "base", size)
    head = write_side(home / "head", size, "layer_0_part_0")

    def ours():
        shutil.rmtree(home / "store", ignore_errors=True)  # As on a new CI machine.
        sides = ("--base-manifest", base, "--head-manifest", head, "--project-dir", home)
        arguments = ("check", *sides, "--catalog", base, "--json")
        assert "layer_4_part_0" in run_command(
            WARRANT, *arguments, home=home / "store", statuses=[1]
        )

    def theirs():
        sides = ("--base-manifest", base, "--manifest", head)
        arguments = ("impact", *sides, "--catalog", head.with_name("catalog.json"), "-f", "json")
        assert "layer_4_part_0" in run_command(parrant, *arguments, home=home)

    return medians(ours, theirs, rounds=3, clock=lambda: sum(os.times()[2:4]))


def measure():
    if not (parrant := shutil.which("parrant")):
        return
    with TemporaryDirectory() as scratch:
        ours, theirs = seconds(Path(scratch, "small"), 50, parrant)
        yield ratio("check / Parrant, on 50 models", ours, theirs, 3)
        ours, theirs = seconds(Path(scratch, "large"), 1500, parrant)
        yield ratio("Parrant / check, on 1,500 models", theirs, ours, 10, at_least=True)
