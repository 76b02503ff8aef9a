"""The `semantic` extra: a small sentence model, run locally with ONNX Runtime."""

import logging
from collections.abc import Callable
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Final

_FILES: Final = ("tokenizer.json", "onnx/model.onnx")
_MOST_TOKENS: Final = 96

logger = logging.getLogger(__name__)


def similarities(
    source: str, phrase: str, texts: list[str], progress: Callable[[str], None]
) -> list[float] | None:
    """`source` is a folder, a model's name on its hub, or `off`. None means there is no model."""
    if source == "off" or find_spec("onnxruntime") is None:
        return None
    if source not in _ENCODERS:
        _ENCODERS[source] = _open(source, progress)
    if (encoder := _ENCODERS[source]) is None:
        return None
    [wanted], vectors = encoder.vectors([phrase]), encoder.vectors(texts)
    return [round(float(wanted @ vector), 3) for vector in vectors]


class _Encoder:
    def __init__(self, tokenizer: str, model: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer: Any = Tokenizer.from_file(tokenizer).compile()
        self._session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
        self.vector = lru_cache(maxsize=50_000)(self._vector)

    def vectors(self, texts: list[str]) -> list[Any]:
        return [self.vector(text) for text in texts]

    def _vector(self, text: str) -> Any:
        import numpy

        encoded = self._tokenizer.encode(text, padding=None).ids[:_MOST_TOKENS]
        ids = numpy.array([encoded], dtype="int64")
        mask, types = numpy.ones_like(ids), numpy.zeros_like(ids)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        mean = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / numpy.linalg.norm(mean)


_ENCODERS: Final[dict[str, _Encoder | None]] = {}


def _open(source: str, progress: Callable[[str], None]) -> _Encoder | None:
    try:
        if Path(source).is_dir():
            return _Encoder(*(str(Path(source, name)) for name in _FILES))
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        kept = [try_to_load_from_cache(source, name) for name in _FILES]
        if all(isinstance(path, str) for path in kept):
            return _Encoder(*map(str, kept))
        progress(f"Fetching the sentence model {source}, once")
        return _Encoder(*(hf_hub_download(source, name) for name in _FILES))
    except Exception as error:  # Offline, or a damaged file: keywords serve instead.
        logger.debug("no sentence model: %s", error)
        return None
