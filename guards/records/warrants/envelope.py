"""DSSE envelopes, as https://github.com/secure-systems-lab/dsse specifies them."""

import json
from base64 import b64decode, b64encode
from operator import itemgetter
from typing import Final

import orjson
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from guards.core.canonical import canonical_bytes, sha256
from guards.records.warrants.record import PREDICATE_TYPE, Issued

PAYLOAD_TYPE: Final = "application/vnd.in-toto+json"


class InvalidWarrantError(Exception):
    """The message completes "the warrant …"."""


def key_text(key: Ed25519PublicKey) -> str:
    return b64encode(key.public_bytes_raw()).decode()


def key_id(key: str) -> str:
    return sha256(b64decode(key))


def bytes_to_sign(statement: bytes) -> bytes:
    kind = PAYLOAD_TYPE.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(statement), statement)


def seal(issued: Issued, signature: bytes) -> str:
    envelope = {
        "payload": b64encode(issued.statement()).decode(),
        "payloadType": PAYLOAD_TYPE,
        "signatures": [{"keyid": key_id(issued.signer), "sig": b64encode(signature).decode()}],
    }
    return canonical_bytes(envelope).decode() + "\n"


def same_json(first: str, second: str) -> bool:
    """Whether a formatter could have made one of the other. A repeated key is a difference."""

    def members(pairs: list[tuple[str, object]]) -> object:
        return tuple(sorted(pairs, key=itemgetter(0)))

    try:
        one, other = (json.loads(text, object_pairs_hook=members) for text in (first, second))
        return bool(one == other)
    except RecursionError:
        return False


def unseal(text: str) -> Issued:
    """Return what an intact envelope says, or raise InvalidWarrantError. Trust is not checked."""
    try:
        envelope = orjson.loads(text)
        payload = b64decode(envelope["payload"], validate=True)
        signature = b64decode(envelope["signatures"][0]["sig"], validate=True)
        statement = orjson.loads(payload)
        signer = Ed25519PublicKey.from_public_bytes(b64decode(statement["predicate"]["signer"]))
        signer.verify(signature, bytes_to_sign(payload))
    except InvalidSignature:
        raise InvalidWarrantError("was changed after it was signed") from None
    except (ValueError, LookupError, TypeError):
        raise InvalidWarrantError("is damaged, or is not a warrant") from None
    try:
        issued = Issued.model_validate(statement["predicate"])
    except ValueError:
        raise InvalidWarrantError(f"is not of type {PREDICATE_TYPE}: upgrade Warrant") from None
    # The key id is outside the signature, and so is any member that was added.
    if not same_json(seal(issued, signature), text):
        raise InvalidWarrantError("was changed after it was signed")
    return issued
