"""Features from a sentence-transformers model. It needs the `embeddings` extra."""

import sys
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

import numpy as np

from protocol.errors import BadInput
from protocol.features.encoding import fit_encoding
from protocol.features.text import Floats, FromText, principal_axes, usable_dimensions
from protocol.tables.messages import Message, setting

_PASSAGE_WORDS = 150
_MAX_PASSAGES = 200


class EmbeddingFeaturiser(FromText, frozen=True, tag="embedding"):
    model: str
    """A name on the model hub, or a folder."""
    axes: bytes
    """A row of little-endian float32 for each of the model's outputs."""

    # A network's floats differ between machines. This is a thousandth of the range.
    tolerance: ClassVar[int] = 128

    def project(self, texts: Sequence[str]) -> Floats:
        axes = np.frombuffer(self.axes, "<f4").reshape(-1, self.dimensions)
        return _embed(self.model, texts) @ axes


def fit_embedding(
    texts: Sequence[str], dimensions: int, extractors: dict[str, str], model: str
) -> tuple[EmbeddingFeaturiser, Floats]:
    embedded = _embed(model, texts)
    if not embedded.any():
        raise BadInput("no document has any text")
    width = usable_dimensions(dimensions, len(texts), embedded.shape[1])
    axes = principal_axes(embedded, width).astype("<f4")
    projected = embedded @ axes
    encoding = fit_encoding(projected, lossless=False)
    return EmbeddingFeaturiser(encoding, extractors, model, axes.tobytes()), projected


def _embed(name: str, texts: Sequence[str]) -> Floats:
    """The mean over a text's passages, since a model reads only so far."""
    passages, owners = [], []
    for at, text in enumerate(texts):
        words = text.split()[: _PASSAGE_WORDS * _MAX_PASSAGES]
        for start in range(0, len(words), _PASSAGE_WORDS):
            passages.append(" ".join(words[start : start + _PASSAGE_WORDS]))
            owners.append(at)
    vectors = _load(name).encode(passages or [""], normalize_embeddings=True)
    sums = np.zeros((len(texts), vectors.shape[1]))
    np.add.at(sums, owners, vectors[: len(owners)])
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9))


@cache
def _load(name: str) -> Any:
    # CrypTen installs a torchvision that need not match torch, and transformers would import it.
    sys.modules.setdefault("torchvision", None)  # type: ignore[arg-type]
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        problem = "needs the embeddings extra: pip install '.[embeddings]' in a clone"
        raise BadInput(Message(f"{setting('model')} {problem}")) from None
    try:  # safetensors, because the other format of weights is a pickle
        return SentenceTransformer(name, device="cpu", model_kwargs={"use_safetensors": True})
    except (OSError, ValueError) as error:
        raise BadInput(f"the model {name!r} cannot be loaded: {error}") from None
