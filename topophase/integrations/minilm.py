"""A small English embedder that runs here, on ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

from ..models.errors import InvalidInput, TopoPhaseError, needing_extra

# ONNX Runtime reports to Microsoft by default, and may do so before a call can tell it not to.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

with needing_extra("embed", "MiniLM"):
    import huggingface_hub
    import numpy
    import onnxruntime
    import tokenizers

__all__ = ["MiniLM"]

_MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_LONGEST = 256  # Tokens, as the model was published.
_MOST_CHARACTERS = 20 * _LONGEST


class MiniLM:
    """all-MiniLM-L6-v2, quantized. It is fetched once from Hugging Face, unless `folder` has it.

    Args:
        folder: A folder that holds the model's `tokenizer.json` and `onnx/model_quantized.onnx`.
            If it is given, nothing is fetched.
    """

    name = _MODEL

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        if folder:
            tokenizer, model = (_local(Path(folder), file) for file in _FILES)
        else:
            tokenizer, model = (_fetch(file) for file in _FILES)
        self._tokenizer = tokenizers.Tokenizer.from_file(tokenizer).compile()
        # For when it was imported before this module, or is a build that ignores the variable.
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])

    def __call__(self, texts: list[str]) -> list[Any]:
        """A vector of length 1 for each text.

        Args:
            texts: What to embed. Only the first 256 tokens of each are read.
        """
        # One at a time: the model quantizes a batch as a whole, so texts would affect each other.
        return [self._embed(text) for text in texts]

    def _embed(self, text: str) -> Any:
        truncation = tokenizers.Truncation(_LONGEST)
        encoding = self._tokenizer.encode(
            text[:_MOST_CHARACTERS], padding=None, truncation=truncation
        )
        ids = numpy.array([encoding.ids], dtype=numpy.int64)
        given = {
            "input_ids": ids,
            "attention_mask": numpy.ones_like(ids),
            "token_type_ids": numpy.zeros_like(ids),
        }
        outputs = self._session.run(None, given)
        token_vectors = outputs[0][0]  # Of the first output, the batch's only text.
        mean = token_vectors.mean(axis=0)
        return mean / numpy.linalg.norm(mean)


def _local(folder: Path, file: str) -> str:
    if not (folder / file).is_file():
        raise InvalidInput(f"{folder} must hold {' and '.join(_FILES)} from {_MODEL}")
    return str(folder / file)


def _fetch(file: str) -> str:
    """The path of one of the model's files, which is downloaded only if it is not in the cache."""
    if isinstance(kept := huggingface_hub.try_to_load_from_cache(_MODEL, file), str):
        return kept
    try:
        return huggingface_hub.hf_hub_download(_MODEL, file)
    except Exception as error:
        raise TopoPhaseError(
            f"cannot fetch {file} of {_MODEL} ({type(error).__name__}); "
            "download it yourself, and give MiniLM the folder"
        ) from error
