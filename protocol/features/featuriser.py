"""The file and the digest of a featuriser, in every format that has been written.

| Format | Kinds that it added |
|---|---|
| 1 | `TableFeaturiser`, `TermsOfFormat1`, `EmbeddingOfFormat1` |
| 2 | `FittedTerms`, `FittedEmbedding` |
| 3 | `HashedWords`, `Embedded` |

The tag and the fields of each kind are part of its file and its digest, so they must not change.
"""

import hashlib
import json
import re
from collections.abc import Sequence

import msgspec

from mpc.ring import Floats
from protocol.documents.terms import folded
from protocol.errors import BadInput
from protocol.features.embedding import Embedded, FittedEmbedding
from protocol.features.fitted import Fitted, FittedTerms
from protocol.features.table import TableFeaturiser
from protocol.features.text import HashedWords
from protocol.progress import Progress, silent

FORMAT = 3
MAX_FILE_BYTES = 64 << 20

_TERM_OF_FORMAT_1 = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]{2,}")


class TermsOfFormat1(FittedTerms, frozen=True, tag="terms"):
    """Only read from old files. Its terms end at a combining mark."""

    @staticmethod
    def terms(text: str) -> list[str]:
        """Cut a text into the terms whose hashes such a file holds."""
        return _TERM_OF_FORMAT_1.findall(folded(text))


class EmbeddingOfFormat1(Fitted, frozen=True, tag="embedding"):
    """Only read from old files. It names a model, but does not pin its weights."""

    model: str
    axes: bytes

    def project(self, texts: Sequence[str], progress: Progress = silent) -> Floats:
        """As `FittedEmbedding.project`, with whichever weights the model has here."""
        return FittedEmbedding(self.encoding, {}, self.model, self.axes, "").project(texts)


FittedFeaturiser = FittedTerms | FittedEmbedding | TermsOfFormat1 | EmbeddingOfFormat1
TextFeaturiser = HashedWords | Embedded | FittedFeaturiser
Featuriser = TableFeaturiser | TextFeaturiser

_FIRST_FORMAT = {FittedTerms: 2, FittedEmbedding: 2, HashedWords: 3, Embedded: 3}  # otherwise 1


class _Versioned(msgspec.Struct):
    format: int


class _Saved(_Versioned):
    featuriser: Featuriser


def digest(featuriser: Featuriser) -> str:
    """Return the SHA-256, in hex, by which the sides know that they mean the same featuriser."""
    return hashlib.sha256(msgspec.msgpack.encode(featuriser)).hexdigest()


def shareable(featuriser: Featuriser) -> Featuriser:
    """Return what other roles may be given: a fitted featuriser loses all that it learned."""
    match featuriser:
        case FittedEmbedding():
            return Embedded(featuriser.dimensions, featuriser.model, featuriser.weights)
        case EmbeddingOfFormat1():
            return Embedded(featuriser.dimensions, featuriser.model, "")
        case FittedTerms():
            return HashedWords(featuriser.dimensions)
    return featuriser


def featuriser_to_bytes(featuriser: Featuriser) -> bytes:
    """Return its file, in the oldest format that holds it, so that a saved one keeps its bytes."""
    return msgspec.json.encode(_Saved(_FIRST_FORMAT.get(type(featuriser), 1), featuriser)) + b"\n"


def featuriser_from_bytes(data: bytes, source: str) -> Featuriser:
    """Read a file of any format. Raises BadInput, naming `source`, if it is damaged or too new."""
    try:
        parsed = json.loads(data)
        if 1 <= (found := msgspec.convert(parsed, _Versioned).format) <= FORMAT:
            return msgspec.convert(parsed, _Saved).featuriser
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{source}: not a sound featuriser file: {error}") from None
    raise BadInput(f"{source}: format {found} needs a newer release")
