"""A dbt project in Git with a catalog that knows its tables, made without running dbt."""

from pathlib import Path

from guards.core.urns import dataset_urn
from tests.support.dbt_shop import new_repository
from tests.support.metadata import dataset, write_catalog

SOURCE = "{{ source('app', 'orders') }}"
SOURCE_COLUMNS = {"id": "INT", "status": "TEXT", "cents": "INT"}
_SETTINGS = {
    "dbt_project.yml": "name: shop",
    "models/sources.yml": "sources: [{name: app, tables: [{name: orders}]}]",
}


def path_of(name):
    return name if "." in name else f"models/{name}.sql"


def open_project(home, monkeypatch, files, platform="duckdb", database="wh"):
    """Enter a new repository on a branch. A file with a bare name is a model."""
    folder = home / "shop"
    new_repository(folder, _SETTINGS | {path_of(name): text for name, text in files.items()})
    tables = {f"public.{name}": None for name in files if "." not in name}
    proposals = []
    for name, columns in (tables | {"app.orders": SOURCE_COLUMNS}).items():
        urn, twin = (dataset_urn(each, f"{database}.{name}") for each in ("dbt", platform))
        proposals += dataset(urn, columns, siblings=[twin], owners=["data"])
        proposals += dataset(twin, columns, siblings=[urn])
    monkeypatch.setenv("WARRANT_CATALOG", str(write_catalog(home / "catalog.json", proposals)))
    monkeypatch.chdir(folder)
    return folder


def edit(name, old, new):
    path = Path(path_of(name))
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def counts_of(report):
    """Return the data diff of a JSON report, by each model's name."""
    return {each["model"].split(".")[-1]: each for each in report["details"]["diff"]["models"]}
