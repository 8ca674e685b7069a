"""Any featuriser, and its file."""

import hashlib
import json

import msgspec

from protocol.errors import BadInput
from protocol.features.embedding import Embedded, EmbeddingFeaturiser, EmbeddingFeaturiser2
from protocol.features.fitted import Fitted, TermFeaturiser, TermFeaturiser2
from protocol.features.table import TableFeaturiser
from protocol.features.text import Words

FittedFeaturiser = TermFeaturiser | TermFeaturiser2 | EmbeddingFeaturiser | EmbeddingFeaturiser2
TextFeaturiser = Words | Embedded | FittedFeaturiser
Featuriser = TableFeaturiser | TextFeaturiser

FORMAT = 3
MAX_FILE_BYTES = 64 << 20


class _Versioned(msgspec.Struct):
    format: int


class _Saved(_Versioned):
    featuriser: Featuriser


def digest(featuriser: Featuriser) -> str:
    """What the sides compare, to know that they mean the same one."""
    return hashlib.sha256(msgspec.msgpack.encode(featuriser)).hexdigest()


def shareable(featuriser: Featuriser) -> Featuriser:
    """What may go to other roles. A text's featuriser of format 1 or 2 loses its fitted axes."""
    if isinstance(featuriser, EmbeddingFeaturiser):
        return Embedded(featuriser.dimensions, featuriser.model, getattr(featuriser, "weights", ""))
    return Words(featuriser.dimensions) if isinstance(featuriser, Fitted) else featuriser


def featuriser_to_bytes(featuriser: Featuriser) -> bytes:
    """In the oldest format that holds it, so that a saved featuriser keeps its bytes."""
    since = {TermFeaturiser2: 2, EmbeddingFeaturiser2: 2, Words: 3, Embedded: 3}
    return msgspec.json.encode(_Saved(since.get(type(featuriser), 1), featuriser)) + b"\n"


def featuriser_from_bytes(data: bytes, source: str) -> Featuriser:
    try:
        parsed = json.loads(data)
        if 1 <= (found := msgspec.convert(parsed, _Versioned).format) <= FORMAT:
            return msgspec.convert(parsed, _Saved).featuriser
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{source}: not a sound featuriser file: {error}") from None
    raise BadInput(f"{source}: format {found} needs a newer release")
