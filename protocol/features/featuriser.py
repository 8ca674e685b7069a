"""Any featuriser, and its file."""

import hashlib
import json

import msgspec

from protocol.errors import BadInput
from protocol.features.embedding import EmbeddingFeaturiser, EmbeddingFeaturiser2
from protocol.features.table import TableFeaturiser
from protocol.features.text import TermFeaturiser, TermFeaturiser2

TextFeaturiser = TermFeaturiser | TermFeaturiser2 | EmbeddingFeaturiser | EmbeddingFeaturiser2
Featuriser = TableFeaturiser | TextFeaturiser

FORMAT = 2
MAX_FILE_BYTES = 64 << 20


class _Versioned(msgspec.Struct):
    format: int


class _Saved(_Versioned):
    featuriser: Featuriser


def digest(featuriser: Featuriser) -> str:
    """What the sides compare, to know that they mean the same one."""
    return hashlib.sha256(msgspec.msgpack.encode(featuriser)).hexdigest()


def featuriser_to_bytes(featuriser: Featuriser) -> bytes:
    """In the oldest format that holds it, so that a saved featuriser keeps its bytes."""
    oldest = 2 if isinstance(featuriser, TermFeaturiser2 | EmbeddingFeaturiser2) else 1
    return msgspec.json.encode(_Saved(oldest, featuriser)) + b"\n"


def featuriser_from_bytes(data: bytes, source: str) -> Featuriser:
    try:
        parsed = json.loads(data)
        if 1 <= (found := msgspec.convert(parsed, _Versioned).format) <= FORMAT:
            return msgspec.convert(parsed, _Saved).featuriser
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{source}: not a sound featuriser file: {error}") from None
    raise BadInput(f"{source}: format {found} needs a newer release")
