from itertools import count

import pytest

from agent_graph.adapters.output import publish, write_manifest
from guards.core.errors import InputError
from guards.core.manifest import Package


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def deliver(tmp_path, out):
    numbers = count()

    def build_and_publish(**files):
        staging = tmp_path / f"staging-{next(numbers)}"
        staging.mkdir()
        for name, text in files.items():
            (staging / name).write_text(text)
        publish(staging, out, write_manifest(staging, "job", Package(dict.fromkeys(files, ()))))

    return build_and_publish


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.stem != "manifest"}


def test_an_identical_file_is_skipped_and_an_earlier_package_is_replaced(deliver, out):
    deliver(same="1", changed="1", dropped="1")
    (out / "notes").write_text("mine")
    inode = (out / "same").stat().st_ino
    deliver(same="1", changed="2")
    assert contents(out) == {"same": "1", "changed": "2", "notes": "mine"}
    assert (out / "same").stat().st_ino == inode


@pytest.mark.parametrize("name", ["edited", "foreign", "manifest.json"])
def test_a_file_of_the_users_stops_everything(deliver, out, name):
    deliver(a="1", edited="1")
    (out / name).write_text("mine")
    before = contents(out)
    with pytest.raises(InputError, match="not as Warrant wrote it"):
        deliver(a="2", edited="2", foreign="2")
    assert contents(out) == before


def test_a_link_out_of_the_folder_is_not_followed(deliver, out, tmp_path):
    out.mkdir()
    (out / "a").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="leads outside"):
        deliver(a="1")
    assert not (tmp_path / "elsewhere").exists()


def test_the_report_names_what_an_earlier_package_lost(cli):
    for table in ("products", "customers"):
        report = cli("fixtures", table, "--rows", "5", "--catalog", "demo", "--json").json
    assert "products.csv" in report["notes"][-1]
