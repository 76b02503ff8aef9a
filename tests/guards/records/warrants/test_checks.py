import json
from base64 import b64encode
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from guards.core.manifest import Artifact
from guards.records.warrants import checks
from guards.records.warrants.document import document_text, record_in
from guards.records.warrants.envelope import (
    InvalidWarrantError,
    bytes_to_sign,
    key_text,
    same_json,
    seal,
    unseal,
)
from guards.records.warrants.readable import open_readable, readable
from guards.records.warrants.record import Issued, Record, withdrawal
from tests.support.snapshots import NOW

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
SIGNER = key_text(KEY.public_key())
STRANGER = key_text(Ed25519PrivateKey.from_private_bytes(b"1" * 32).public_key())
FILES = (Artifact("a.sql", "aa"), Artifact("b.sql", "bb"))


def issued(parent=None, **fields):
    record = Record(kind="passport", request={}, evidence="digest", parent=parent)
    return Issued(format=1, record=record, issued_at=NOW, **({"signer": SIGNER} | fields))


def sealed(record):
    return seal(record, KEY.sign(bytes_to_sign(record.statement())))


def test_only_a_listed_key_is_trusted():
    assert checks.check_trust(issued(), {SIGNER}).state == "pass"
    assert checks.check_trust(issued(), {STRANGER}).state == "fail"


@pytest.mark.parametrize(
    ("hashes", "state"),
    [
        ({"a.sql": "aa", "b.sql": "bb"}, "pass"),
        ({"a.sql": "aa", "b.sql": "edited"}, "fail"),
        ({"a.sql": "aa", "b.sql": None}, "fail"),
        ({}, "fail"),
        (None, "not_run"),
    ],
)
def test_files_pass_only_when_each_was_seen_unchanged(hashes, state):
    assert checks.check_files(FILES, hashes).state == state


def test_a_warrant_expires_at_its_moment_and_not_after_it():
    warrant = issued(expires_at=NOW)
    assert checks.check_expiry(warrant, NOW - timedelta(seconds=1)).state == "pass"
    assert checks.check_expiry(warrant, NOW).state == "fail"
    assert checks.check_expiry(issued(), NOW).state == "pass"
    assert not issued().has_expired(NOW)


@pytest.mark.parametrize(
    ("notice", "states"),
    [
        (None, ["pass", "pass"]),
        (withdrawal("id", "wrong", None), ["fail", "pass"]),
        (withdrawal("id", "newer", "other"), ["pass", "fail"]),
    ],
)
def test_a_notice_revokes_or_supersedes(notice, states):
    assert [check.state for check in checks.check_withdrawal(notice, "here")] == states


def test_other_evidence_is_stale():
    assert checks.check_evidence(issued().record, "digest").state == "pass"
    assert checks.check_evidence(issued().record, "moved").state == "stale"


@pytest.mark.parametrize(
    ("oldest", "state"), [(issued(), "pass"), (None, "fail"), (issued(signer=STRANGER), "fail")]
)
def test_a_chain_needs_every_ancestor_intact_and_trusted(oldest, state):
    ancestors = {"second": issued("first"), "first": oldest}
    assert checks.check_chain(issued("second"), ancestors, {SIGNER}).state == state


def test_a_document_must_hold_the_record_that_its_urn_names():
    text = document_text(["Summary"], issued(), sealed(issued()))
    assert record_in(text, issued().record.id) == issued()
    assert record_in(text, issued("another").record.id) is None
    assert record_in("Summary", issued().record.id) is None


def test_a_signed_statement_of_another_kind_is_no_warrant():
    statement = json.dumps({"predicate": {"signer": SIGNER, "format": 2}}).encode()
    signature = b64encode(KEY.sign(bytes_to_sign(statement))).decode()
    envelope = {"payload": b64encode(statement).decode(), "signatures": [{"sig": signature}]}
    with pytest.raises(InvalidWarrantError, match="upgrade Warrant"):
        unseal(json.dumps(envelope))


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace('"payload":"', '"payload":"*'),
        lambda text: text.replace('"sig":"', '"sig":"*'),
        lambda text: text.replace('"keyid":"', '"keyid":"0'),
        lambda text: text.replace("{", '{"approved":true,', 1),
        lambda text: text.replace("{", '{"payload":"",', 1),
    ],
    ids=["payload", "signature", "key id", "added member", "repeated member"],
)
def test_nothing_unsigned_may_ride_in_an_envelope(edit):
    assert unseal(sealed(issued())) == issued()
    with pytest.raises(InvalidWarrantError):
        unseal(edit(sealed(issued())))


@pytest.mark.parametrize(
    ("old", "new"), [('"passport"', '"lease"'), ('"signature": "', '"signature": "*'), ("v1", "v2")]
)
def test_all_that_a_readable_warrant_shows_is_signed(old, new):
    text = readable(sealed(issued()))
    assert open_readable(text) == issued()
    with pytest.raises(InvalidWarrantError):
        open_readable(text.replace(old, new))


def test_json_too_deep_to_compare_is_not_the_same():
    deep = "[" * 100_000 + "]" * 100_000
    assert not same_json(deep, deep)
