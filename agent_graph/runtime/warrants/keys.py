"""The signing key, made on first use, and the keys that this verifier trusts."""

import re
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from filelock import FileLock

from agent_graph.adapters.atomic import write_whole
from agent_graph.adapters.inputs import read_text
from agent_graph.config.settings import Settings
from guards.core.errors import InputError
from guards.records.warrants.envelope import key_text

_PUBLIC_KEY = re.compile(r"-----BEGIN PUBLIC KEY-----[^-]*+(?:-----END PUBLIC KEY-----)?")


def signing_key(home: Path) -> Ed25519PrivateKey:
    path = _key_path(home)
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(home / "locks" / "key.lock"):
        if not path.exists():
            _create(path)
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    except (OSError, ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(f"`{path}` is not an Ed25519 private key: restore it, or move it away")
    return key


def public_pem(key: Ed25519PrivateKey) -> str:
    encoding, form = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return key.public_key().public_bytes(encoding, form).decode()


def trusted_keys(settings: Settings) -> set[str]:
    """This machine's own key, and those in the file that the settings name."""
    home, path = settings.home, settings.trusted_keys
    own = [signing_key(home).public_key()] if _key_path(home).exists() else []
    return {key_text(key) for key in (*own, *(_listed_keys(path) if path else ()))}


def _listed_keys(path: Path) -> list[Ed25519PublicKey]:
    try:
        blocks = _PUBLIC_KEY.findall(read_text(path))
        keys = [serialization.load_pem_public_key(block.encode()) for block in blocks]
    except (ValueError, UnsupportedAlgorithm):
        keys = []
    usable = [key for key in keys if isinstance(key, Ed25519PublicKey)]
    if not usable or len(usable) < len(keys):
        raise InputError(f"`{path}` must hold only public keys as `warrant key` prints them")
    return usable


def _key_path(home: Path) -> Path:
    return home / "keys" / "signing.pem"


def _create(path: Path) -> None:
    content = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    write_whole(path, content.decode(), 0o600)
