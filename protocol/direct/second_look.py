"""The producer's second look: its own machine ranks the rest, and its own reviewers read the best.

None of this leaves the producer, and no guarantee rests on it. It only makes the sample smaller.
"""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from protocol.bounds.ranking import rough_weights, statistics_of
from protocol.features.corpus import Corpus

_BATCH = 20
_PATIENCE = 40
"""A look ends once so many documents in a row have had no hit."""


class SecondLook:
    """Documents are given by their positions in the corpus."""

    def __init__(self, corpus: Corpus, request: str) -> None:
        self._corpus, self._request = corpus, request

    def run(
        self,
        responsive: Collection[int],
        done: Collection[int],
        read: Callable[[list[int]], Sequence[bool | None]],
        most: int,
    ) -> dict[int, bool | None]:
        """Have the best of the documents that are not `done` read, and return their labels.

        It ends sooner with `most` hits, or if the reviewers leave a whole batch undecided.
        """
        labels, found, dry = dict[int, bool | None](), list(responsive), 0
        while dry < _PATIENCE and len(found) - len(responsive) < most:
            if not (batch := self._best(found, {*done, *labels})):
                break
            labels.update(zip(batch, said := read(batch), strict=True))
            if all(label is None for label in said):
                break
            found += (hits := [position for position in batch if labels[position]])
            dry = 0 if hits else dry + len(batch)
        return labels

    def _best(self, found: list[int], done: set[int]) -> list[int]:
        corpus = self._corpus
        examples = corpus.features[found]
        if self._request and (row := corpus.row_of(self._request)):
            examples = np.vstack([examples, row])
        if not len(examples):
            return []
        rest = np.setdiff1d(corpus.with_text, list(done))
        scores = corpus.features[rest] @ rough_weights(examples, statistics_of(corpus.features))
        return sorted(rest[np.argsort(-scores, kind="stable")[:_BATCH]].tolist())
