import json
import shutil
import stat
from datetime import timedelta
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import load_pem_public_key
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from agent_graph.local_catalog import serve_catalog
from guards.records.warrants.envelope import InvalidWarrantError, unseal
from tests.support import metadata as m
from tests.support.approvals import DROP, NOW, ORDERS, TABLE
from tests.support.runs import change


def broken(report):
    return [check.name for check in report.checks if check.state in ("fail", "stale")]


def approved(warrant, request=DROP):
    return warrant.approve(warrant.run(request).run)


@pytest.fixture
def source(catalog):
    return catalog(TABLE)


@pytest.fixture
def passport(open_warrant, source):
    return approved(open_warrant(source)).warrant


def test_an_independent_dsse_library_accepts_the_envelope(passport, cli):
    printed = cli("key", "--json").json
    key = SSlibKey.from_crypto(load_pem_public_key(cli("key").stdout.encode()), printed["keyid"])
    envelope = Envelope.from_dict(json.loads(Path(passport).read_text()))
    assert list(envelope.verify([key], 1)) == [printed["keyid"]]
    statement = json.loads(envelope.payload)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert len(statement["subject"][0]["digest"]["sha256"]) == 64
    envelope.payload += b" "
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)


def test_every_changed_byte_of_a_warrant_is_caught(passport, cli):
    text = Path(passport).read_text()
    for place, character in enumerate(text):
        with pytest.raises(InvalidWarrantError):
            unseal(text[:place] + chr(ord(character) ^ 1) + text[place + 1 :])
    assert cli("verify", passport).status == 0
    for damaged in (text.replace("keyid", "keyie").encode(), b"\xff" + text[1:].encode()):
        Path(passport).write_bytes(damaged)
        assert cli("verify", passport).status == 1


def test_the_private_key_is_private(passport, tmp_path):
    key = tmp_path / "home" / "keys" / "signing.pem"
    assert [stat.S_IMODE(path.stat().st_mode) for path in (key, key.parent)] == [0o600, 0o700]


def test_offline_the_evidence_is_not_run_and_with_a_catalog_it_can_go_stale(
    passport, open_warrant, source
):
    offline = open_warrant().verify(passport)
    assert {check.name for check in offline.checks if check.state == "not_run"} == {
        "evidence",
        "chain",
    }
    assert open_warrant(source).verify(passport).verdict == "valid"
    m.write_catalog(Path(source), TABLE, m.common(ORDERS, terms=["PII"]))
    assert broken(open_warrant(source).verify(passport)) == ["evidence"]


def test_a_passport_expires_a_day_after_its_approval(open_warrant, source):
    run = open_warrant(source, now=NOW).run(DROP).run
    passport = open_warrant(now=NOW + timedelta(hours=30)).approve(run).warrant
    results = [open_warrant(now=NOW + timedelta(hours=h)).verify(passport) for h in (53, 54)]
    assert list(map(broken, results)) == [[], ["expiry"]]


def test_another_machine_verifies_the_chain_and_sees_a_withdrawal(
    open_warrant, source, tmp_path, cli
):
    (tmp_path / "trusted.pem").write_bytes(
        b"# The shop team\r\n" + cli("key").stdout.encode().replace(b"\n", b"\r\n")
    )
    with serve_catalog([source], tmp_path / "server") as served:
        here = open_warrant(gms_url=served.url)
        first, second = approved(here), approved(here, change(ORDERS, "id"))
        old, new = (next(w.urn for w in r.writes if w.kind == "document") for r in (first, second))
        stranger = open_warrant(gms_url=served.url, home=tmp_path / "other")
        assert broken(stranger.verify(new)) == ["trust", "chain"]
        colleague = open_warrant(
            gms_url=served.url, home=tmp_path / "other", trusted_keys=tmp_path / "trusted.pem"
        )
        assert colleague.verify(new).checks[-1].detail == "1 earlier record intact"
        assert colleague.verify(new).verdict == "valid"

        here.revoke(first.warrant, "replaced", superseded_by=second.warrant)
        colleague.revoke(new, "the plan was dropped")
        assert broken(colleague.verify(old)) == ["supersession"]
        assert "the plan was dropped" in here.verify(second.warrant).message
        here.approve(second.run)
        assert "the plan was dropped" in here.verify(second.warrant).message
    assert broken(open_warrant().verify(first.warrant)) == ["supersession"]


def test_a_revoked_decision_can_be_made_afresh(open_warrant, source, passport):
    warrant = open_warrant(source)
    warrant.revoke(passport, "too early")
    assert warrant.verify(approved(warrant).warrant).verdict == "valid"


def test_an_unreachable_catalog_is_an_error_and_not_a_valid_warrant(passport, cli, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", "http://127.0.0.1:9")
    assert cli("verify", passport).status == 2


def test_files_are_bound_to_the_approval_and_to_the_warrant(cli, source, tmp_path):
    report = cli(
        "fixtures", "orders", "--rows", "5", "--out", "made", "--catalog", source, "--json"
    ).json
    assert [cli("verify", each).status for each in (report["warrant"], "made/manifest.json")] == [
        0,
        0,
    ]
    rows = tmp_path / "made" / "orders.csv"
    original = rows.read_bytes()
    rows.write_bytes(original[:-2] + b"X\n")
    assert [cli("verify", each).status for each in (report["warrant"], "made/manifest.json")] == [
        1,
        1,
    ]
    assert "files changed: orders.csv" in cli("approve", "last").stderr
    rows.write_bytes(original)
    approved = cli("approve", "last", "--json").json
    assert [(write["kind"], write["state"]) for write in approved["writes"]] == [
        ("document", "applied")
    ]
    shutil.move(tmp_path / "made", tmp_path / "moved")
    assert cli("verify", "moved/warrant.json").status == 0
    (tmp_path / "moved" / "orders.parquet").unlink()
    assert cli("verify", "moved").status == 1
