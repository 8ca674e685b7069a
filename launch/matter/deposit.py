"""The producer's deposit, kept in its state file so that a restart reads no source again."""

import hashlib
from dataclasses import dataclass, fields
from typing import Any, Self, get_type_hints

import msgspec
import numpy as np

from launch.session.state import State
from protocol.clients.producer import CONTENTS
from protocol.documents.cache import reading_of
from protocol.documents.privilege.holds import Protected
from protocol.features.corpus import Corpus
from protocol.features.table import TableFeaturiser
from protocol.messaging.memory import decode, encode
from protocol.progress import Progress
from protocol.sealing import Document, decoded, encoded
from protocol.shelf import Lazy

_FACTS, _DOCUMENTS = "deposit 1 facts", "deposit 1 documents "
_APART = "features", "document", "documents", "readings"
"""The fields of a corpus that are not saved with its other facts."""
_BLOCK_BYTES, _BYTES_A_TRANSACTION = 1 << 18, 1 << 24


class _Facts(msgspec.Struct):
    corpus: dict[str, msgspec.Raw]
    features: np.ndarray
    labels: np.ndarray
    blocks: np.ndarray
    """The position of the first document in each."""
    protected: list[Protected]
    positions: dict[bytes, int]


@dataclass(frozen=True)
class SavedDeposit:
    """All that the producer brings to a matter."""

    corpus: Corpus
    labels: np.ndarray
    protected: list[Protected]
    """What the producer's marks protect, for later waves."""
    positions: dict[bytes, int]
    """For a renewal: by identity, where each collected document is, even as a merged duplicate."""

    def save(self, state: State, progress: Progress) -> None:
        """Save it in place of any earlier one. Until that is done, there is none."""
        corpus, count, contents = self.corpus, len(self.labels), hashlib.sha256()
        starts, block, size, blocks = [0], list[bytes](), 0, dict[str, bytes]()
        state.forget(_FACTS, *(_DOCUMENTS + name for name in state.names(_DOCUMENTS)))
        for at in range(count):
            block.append(encoded(corpus.document(at)))
            contents.update(block[-1])
            if (size := size + len(block[-1])) >= _BLOCK_BYTES or at == count - 1:
                blocks[f"{_DOCUMENTS}{starts[-1]}"] = encode(block)
                starts, block, size = [*starts, at + 1], [], 0
            if sum(map(len, blocks.values())) >= _BYTES_A_TRANSACTION or at == count - 1:
                with state.transaction():  # one for all would lock `matter status` out for minutes
                    while blocks:
                        state.put(*blocks.popitem())
                progress("Saving the deposit", at + 1, count)
        names = (field.name for field in fields(Corpus) if field.name not in _APART)
        rest = {name: msgspec.Raw(encode(getattr(corpus, name))) for name in names}
        arrays = corpus.features.astype(np.int32), self.labels.astype(np.int8), np.array(starts)
        state.put(CONTENTS, contents.digest())
        state.put(_FACTS, encode(_Facts(rest, *arrays, self.protected, self.positions)))

    @classmethod
    def saved(cls, state: State) -> Self | None:
        """The deposit in this state, if any. Its documents are read when they are asked for."""
        if not (data := state.get(_FACTS)):
            return None
        facts: _Facts = decode(data, _Facts)
        last: dict[int, list[bytes]] = {}

        def document(at: int) -> Document:
            start = int(facts.blocks[np.searchsorted(facts.blocks, at, "right") - 1])
            if start not in last:
                last.clear()
                last[start] = decode(state.get(f"{_DOCUMENTS}{start}") or b"", list[bytes])
            return decoded(last[start][at - start])

        kinds = get_type_hints(Corpus)
        rest: dict[str, Any] = {
            name: decode(raw, kinds[name]) for name, raw in facts.corpus.items()
        }
        if not isinstance(rest["featuriser"], TableFeaturiser):
            count = len(facts.labels)
            rest["documents"] = Lazy(count, document)
            rest["readings"] = Lazy(count, lambda at: reading_of(document(at)))
        corpus = Corpus(features=facts.features.astype(np.int64), document=document, **rest)
        return cls(corpus, facts.labels, facts.protected, facts.positions)
