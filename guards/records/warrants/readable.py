"""A warrant spelt for a diff: its statement, indented, and the signature over it."""

from base64 import b64decode

import orjson

from guards.core.canonical import sha256
from guards.records.warrants.envelope import InvalidWarrantError, same_json, seal, unseal
from guards.records.warrants.record import Issued


def readable(envelope: str) -> str:
    sealed = orjson.loads(envelope)
    statement = orjson.loads(b64decode(sealed["payload"]))
    shown = {"statement": statement, "signature": sealed["signatures"][0]["sig"]}
    return orjson.dumps(shown, option=orjson.OPT_INDENT_2).decode() + "\n"


def open_readable(text: str) -> Issued:
    """Rebuild the envelope and unseal it. Raises InvalidWarrantError. Trust is not checked."""
    try:
        shown = orjson.loads(text)
        issued = Issued.model_validate(shown["statement"]["predicate"])
        envelope = seal(issued, b64decode(shown["signature"], validate=True))
    except (ValueError, LookupError, TypeError):
        raise InvalidWarrantError("is damaged, or is from a later release") from None
    # A checkout or a formatter may change spacing and order. All else that it shows must be signed.
    if not same_json(readable(envelope), text):
        raise InvalidWarrantError("was changed after it was signed")
    return unseal(envelope)


def text_sha256(content: bytes) -> str:
    """The same for a file that Git checked out with CRLF line ends."""
    return sha256(content.replace(b"\r\n", b"\n"))
