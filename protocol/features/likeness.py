"""How like the responsive documents each other one is, by a linear SVM on all that is known."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, hstack

from mpc.ring import Floats
from protocol.features.corpus import Corpus
from protocol.features.table import TableFeaturiser
from protocol.features.text import BUCKETS
from protocol.features.words import Words
from protocol.progress import Progress, silent
from protocol.shelf import Lazy

_EXAMPLES = 10_000
"""The most of each class that are learned from."""
_PENALTY = 0.15
"""It is low because the documents that were missed are among the negative examples."""


class Likeness:
    """It goes by a text's words, and by any features: a table's columns, or a model's output."""

    def __init__(self, corpus: Corpus, request: str = "", progress: Progress = silent) -> None:
        """The `request` is one more text after the corpus's own, and always an example."""
        self._corpus, self._progress = corpus, progress
        self._has_words = not isinstance(corpus.featuriser, TableFeaturiser)
        self._request = request if self._has_words else ""

    def to(self, responsive: list[int]) -> Floats:
        """A score for each position. With no example the scores are random, but always the same."""
        from sklearn.svm import LinearSVC  # slow to load

        count = len(self._corpus.features)
        lots = np.random.default_rng(0).random(count)
        examples = responsive[-_EXAMPLES:] + [count] * bool(self._request)
        # Few of the rest are responsive, so they serve as negatives, read or not.
        others = np.setdiff1d(self._corpus.with_text, responsive)
        if not (examples and len(others)):
            return lots
        known = np.union1d(examples, others[np.argsort(lots[others])[:_EXAMPLES]])
        words = self._words.rows(known) if self._has_words else csr_matrix((len(known), BUCKETS))
        rows = hstack([words, csr_matrix(self._columns[known])], "csr")
        svm = LinearSVC(C=_PENALTY, class_weight="balanced", dual=True, tol=0.1, random_state=0)
        weights = svm.fit(rows, np.isin(known, examples)).coef_[0]
        scores = self._columns @ weights[BUCKETS:]
        return np.asarray(scores + self._words @ weights[:BUCKETS] if self._has_words else scores)

    @cached_property
    def _words(self) -> Words:
        corpus, count = self._corpus, len(self._corpus.features)
        texts = Lazy(count + 1, lambda at: corpus.text(at) if at < count else self._request)
        return Words(texts, self._progress)

    @cached_property
    def _columns(self) -> Floats:
        """The features, scaled so that a row weighs about as much as a text's words."""
        features = self._corpus.features
        mean, deviation = features.mean(0), features.std(0).clip(1)
        row = self._corpus.row_of(self._request) if self._request and features.size else None
        columns = np.vstack([features, row or mean])
        columns -= mean
        columns /= deviation * np.sqrt(len(mean))
        return columns
