"""Zstandard with checksums, for everything that is stored compressed. `zstd -d` opens it."""

from io import BytesIO
from typing import Final

import zstandard

MAGIC: Final = zstandard.FRAME_HEADER
_PIECE_BYTES: Final = 2**20
DamagedError = zstandard.ZstdError


def compressor() -> zstandard.ZstdCompressor:
    """One must not be shared between threads."""
    return zstandard.ZstdCompressor(level=3, write_checksum=True)


def compressed(content: bytes) -> bytes:
    return compressor().compress(content)


def expanded(content: bytes) -> bytes:
    """For what `compressed` gave. Raises DamagedError."""
    return expanded_up_to(content, zstandard.frame_content_size(content))


def expanded_up_to(content: bytes, most: int) -> bytes:
    """It is read by the piece, so a false size in its header costs no memory."""
    whole = BytesIO()
    with zstandard.ZstdDecompressor().stream_reader(content) as reader:
        while whole.tell() <= most and (piece := reader.read(min(most + 1, _PIECE_BYTES))):
            whole.write(piece)
    if whole.tell() < zstandard.frame_content_size(content) or not whole.tell():
        raise DamagedError("it is cut short")
    return whole.getvalue()
