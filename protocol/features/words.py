"""Every word of every text, weighed by TF-IDF, for a ranking on the producer's own machine."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_matrix, vstack

from mpc.ring import Floats
from protocol.documents.terms import terms_of
from protocol.features.text import BUCKETS, damped, term_counts
from protocol.progress import Progress, silent
from protocol.shelf import Spool


class Words:
    """A sparse matrix with a row of unit length for each text, and a column for each hashed term.

    It lies on disk, since a large collection has more words than fit in memory.
    """

    def __init__(self, texts: Sequence[str], progress: Progress = silent) -> None:
        self._spool, self._spans = Spool(), []
        frequencies = np.zeros(BUCKETS, np.int64)
        for counts in term_counts(terms_of, texts, "Counting the words", progress):
            np.add.at(frequencies, counts.indices, 1)
            arrays = damped(counts.data), counts.indices, counts.indptr
            self._spans.append([self._spool.add(part.astype("i4").tobytes()) for part in arrays])
        # A term of a single text says nothing of any other.
        self._rarities = (1 + np.log(len(texts) / frequencies.clip(1))) * (frequencies > 1)
        squares = self._rarities**2
        lengths = np.sqrt(np.concatenate([block.power(2) @ squares for block in self._blocks()]))
        self._scales = 1 / lengths.clip(1)

    def rows(self, positions: np.ndarray) -> csr_matrix:
        """Those at these ascending positions."""
        parts, start = [], 0
        for block in self._blocks():
            ends = np.searchsorted(positions, [start, start + block.shape[0]])
            parts.append(block[positions[slice(*ends)] - start])
            start += block.shape[0]
        rows = vstack(parts, "csr")
        scales = np.repeat(self._scales[positions], np.diff(rows.indptr))
        rows.data = rows.data * self._rarities[rows.indices] * scales
        return rows

    def __matmul__(self, weights: Floats) -> Floats:
        weights = weights * self._rarities
        return np.concatenate([block @ weights for block in self._blocks()]) * self._scales

    def _blocks(self) -> Iterator[csr_matrix]:
        for spans in self._spans:
            arrays = tuple(np.frombuffer(span.read(), "i4") for span in spans)
            yield csr_matrix(arrays, (len(arrays[-1]) - 1, BUCKETS))
