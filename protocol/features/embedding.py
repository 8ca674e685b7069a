"""The featuriser of text by a sentence-transformers model. It needs the `embeddings` extra."""

import hashlib
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from mpc.ring import Floats
from protocol.errors import BadInput, NotSetUp
from protocol.features.encoding import fit_encoding
from protocol.features.fitted import Fitted, principal_axes
from protocol.features.text import Dimensions, FromText, random_directions
from protocol.progress import Progress, silent
from protocol.tables.messages import MessageWithSettings, setting

_PASSAGE_TOKENS = 256
_MAX_PASSAGES = 200
_MAX_CHARACTERS = 1 << 20
_WITHOUT_PICKLES = ["*.json", "*.txt", "*.model", "*.safetensors"]


class Embedded(FromText, frozen=True, tag="model"):
    """A model's output, along fixed random directions.

    Its methods raise NotSetUp if the model cannot be loaded, or is not the one that is pinned.
    """

    dimensions: Dimensions
    model: str
    """A name on the model hub, or a folder."""
    weights: str
    """The SHA-256 of the model's parameters and vocabulary. A file of format 1 gives none."""

    # A network's floats differ between machines. This is a thousandth of the range.
    tolerance: ClassVar[int] = 128

    @classmethod
    def of(cls, model: str, dimensions: int) -> Self:
        """Return the featuriser that pins the copy of `model` on this machine."""
        return cls(dimensions, model, _digest(model))

    def require_ready(self) -> None:
        """Load the model, and check its weights."""
        _embed(self.model, self.weights, [])

    def project(self, texts: Sequence[str], progress: Progress = silent) -> Floats:
        """Return the embedding of each text, along the random directions."""
        embedded = _embed(self.model, self.weights, texts)
        return embedded @ random_directions(np.arange(embedded.shape[1]), self.dimensions)

    def fit(self, texts: Sequence[str]) -> tuple[Fitted, Floats]:
        """Return the model's `FittedEmbedding` for these texts, and its projection of them.

        Raises BadInput if no text has any content.
        """
        embedded = _embed(self.model, self.weights, texts)
        if not embedded.any():
            raise BadInput("no document has any text")
        axes = principal_axes(embedded, self.dimensions).astype("<f4")
        projected = embedded @ axes
        pinned = self.model, axes.tobytes(), self.weights
        return FittedEmbedding(fit_encoding(projected, False), {}, *pinned), projected


class FittedEmbedding(Fitted, frozen=True, tag="embedding-2"):
    """A model's output, along its principal axes in the producer's collection."""

    model: str
    axes: bytes
    """A row of little-endian float32 for each of the model's outputs."""
    weights: str

    def project(self, texts: Sequence[str], progress: Progress = silent) -> Floats:
        """Return the embedding of each text, along the axes."""
        axes = np.frombuffer(self.axes, "<f4").reshape(-1, self.dimensions)
        return _embed(self.model, self.weights, texts) @ axes


def _embed(name: str, weights: str, texts: Sequence[str]) -> Floats:
    """A unit vector for each text: the mean over its passages, since a model reads only so far."""
    if weights and _digest(name) != weights:
        raise NotSetUp(
            f"the model {name!r} here has other weights than the featuriser pins; get the "
            "producer's copy of it, and run the command again"
        )
    passages, owners = [], []
    for position, text in enumerate(texts):
        of_text = _passages(name, text)[:_MAX_PASSAGES]
        passages += of_text
        owners += [position] * len(of_text)
    vectors = _load(name).encode(passages or [""], normalize_embeddings=True)
    sums = np.zeros((len(texts), vectors.shape[1]))
    np.add.at(sums, owners, vectors[: len(owners)])
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9))


def _passages(name: str, text: str) -> list[str]:
    # A few are left for the model's own marks, and for a word that is cut in two.
    size = int(min(_load(name).max_seq_length or _PASSAGE_TOKENS, _PASSAGE_TOKENS)) - 8
    spans = _tokenizer(name).encode(text[:_MAX_CHARACTERS], add_special_tokens=False).offsets
    passages = (spans[at : at + size] for at in range(0, len(spans), size))
    return [text[tokens[0][0] : tokens[-1][1]] for tokens in passages]


@cache
def _tokenizer(name: str) -> Any:
    """A copy of the model's, which neither cuts nor pads."""
    own = getattr(_load(name).tokenizer, "backend_tokenizer", _load(name).tokenizer)
    copy = type(own).from_str(own.to_str())
    copy.no_truncation()
    copy.no_padding()
    return copy


@cache
def _digest(name: str) -> str:
    """Hash the model as it is loaded, so that the layout of its files does not matter."""
    digest = hashlib.sha256(json.dumps(_tokenizer(name).get_vocab(), sort_keys=True).encode())
    # Libraries rename parameters, and a pooler that the files lack is drawn at random.
    arrays = (array for key, array in _load(name).named_parameters() if ".pooler." not in key)
    hashes = (hashlib.sha256(array.detach().float().numpy().tobytes()).digest() for array in arrays)
    digest.update(b"".join(sorted(hashes)))
    return digest.hexdigest()


@cache
def _load(name: str) -> Any:
    """From a folder, or else from the cache. Only a model that is in neither is downloaded."""
    # CrypTen installs a torchvision that need not match torch, and transformers would import it.
    sys.modules.setdefault("torchvision", None)  # type: ignore[arg-type]
    if not find_spec("sentence_transformers"):
        problem = "needs the embeddings extra: pip install '.[embeddings]' in a clone"
        raise NotSetUp(MessageWithSettings(f"{setting('model')} {problem}"))

    def fetched(cached: bool) -> Path:
        from huggingface_hub import snapshot_download

        whole = name if "/" in name else f"sentence-transformers/{name}"
        found = snapshot_download(whole, allow_patterns=_WITHOUT_PICKLES, local_files_only=cached)
        return Path(found)

    try:
        if Path(name).is_dir():
            return _opened(Path(name))
        with suppress(OSError, ValueError):  # a download may have been cut short
            return _opened(fetched(cached=True))
        return _opened(fetched(cached=False))
    except MemoryError:
        raise
    except Exception as error:  # the hub's client lets its HTTP library's errors through
        raise NotSetUp(f"the model {name!r} cannot be loaded: {error}") from None


def _opened(folder: Path) -> Any:
    # Every module but the transformer would fall back on such a file.
    for pickle in folder.rglob("pytorch_model.bin"):
        if not pickle.with_name("model.safetensors").exists():
            raise ValueError(f"{pickle} is a pickle, and only safetensors weights are loaded")
    from sentence_transformers import SentenceTransformer

    safely = {"use_safetensors": True}
    return SentenceTransformer(
        str(folder), device="cpu", local_files_only=True, model_kwargs=safely
    )
