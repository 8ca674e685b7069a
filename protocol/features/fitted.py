"""Features whose axes are fitted on a collection. They rank well, and stay with the producer.

The words of withheld documents can be worked out from such axes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mpc.ring import Floats, Ring
from protocol.documents.terms import terms_of
from protocol.features.encoding import ColumnEncoding, encode, fit_encoding
from protocol.features.text import BUCKETS, UNIT, FromText, TermSplitter, damped, term_counts
from protocol.progress import Progress, silent
from protocol.shelf import Lazy

MIN_DOCUMENTS = 5
"""A term in fewer distinct documents says too little about any other, and is left out."""

_MAX_CELLS = 1 << 23
_FITTED_ON = 20_000
"""Of more texts than this, an even sample gives the terms and the axes."""


class Fitted(FromText, frozen=True):
    """A featuriser of text that was fitted on a collection, and so is never given to others."""

    encoding: tuple[ColumnEncoding, ...]
    extractors: dict[str, str]
    """Unused, and empty in new ones. Old files name libraries here, which their digests cover."""

    def __post_init__(self) -> None:
        if any(column.lossless for column in self.encoding):
            raise ValueError("the features of text have no decimals")

    @property
    def dimensions(self) -> int:
        """The number of features."""
        return len(self.encoding)

    def _scaled(self, projected: Floats) -> Ring:
        return encode(projected, self.encoding, clip=True)


def principal_axes(rows: object, dimensions: int) -> Floats:
    """Return a column for each leading right singular vector of a dense or sparse matrix."""
    from sklearn.utils.extmath import randomized_svd

    _, strengths, axes = randomized_svd(rows, dimensions, n_iter=5, random_state=0)
    found = axes[strengths > 1e-9 * strengths[0]].T
    # How many there are would say something about the documents, so the rest are zeros.
    return np.asarray(np.pad(found, ((0, 0), (0, dimensions - found.shape[1]))))


class FittedTerms(Fitted, frozen=True, tag="terms-2"):
    """Hashed TF-IDF with SVD. It is applied in integers, so every machine gets the same rows."""

    buckets: bytes
    """The hashes of the terms that are kept, as ascending little-endian int32."""
    rarities: bytes
    """Each term's inverse document frequency, in 64ths, as int16."""
    axes: bytes
    """A row of int16 for each term."""

    def __post_init__(self) -> None:
        Fitted.__post_init__(self)
        count, odd = divmod(len(self.buckets), 4)
        if odd or (len(self.rarities), len(self.axes)) != (2 * count, 2 * count * self.dimensions):
            raise ValueError("the terms, their rarities and their axes differ in number")
        buckets = np.frombuffer(self.buckets, "<i4")
        if count and not 0 <= buckets.min() <= buckets.max() < BUCKETS:
            raise ValueError("a term's hash is out of range")

    @staticmethod
    def terms(text: str) -> list[str]:
        """Cut a text into its terms."""
        return terms_of(text)

    def project(self, texts: Sequence[str], progress: Progress = silent) -> Floats:
        """Return the TF-IDF vector of each text, along the axes."""
        axes = np.frombuffer(self.axes, "<i2").reshape(-1, self.dimensions)
        kept = np.frombuffer(self.buckets, "<i4"), np.frombuffer(self.rarities, "<i2"), axes
        return _project_all(type(self).terms, texts, *kept, progress)


def fit_terms(
    texts: Sequence[str], dimensions: int, progress: Progress = silent
) -> tuple[FittedTerms, Floats]:
    """Fit a featuriser to the texts, with no labels. Return it, and its projection of them."""
    from scipy.sparse import vstack

    step = -(-len(texts) // _FITTED_ON)
    sample = texts if step == 1 else Lazy(-(-len(texts) // step), lambda at: texts[at * step])
    counts = vstack([*term_counts(terms_of, sample, "Fitting the features", progress)], "csr")
    distinct = sorted({hash(text): at for at, text in enumerate(sample)}.values())
    frequencies = np.bincount(counts[distinct].indices, minlength=BUCKETS)
    commonest = np.argsort(-frequencies, kind="stable")[: _MAX_CELLS // dimensions]
    buckets = np.sort(commonest[frequencies[commonest] >= MIN_DOCUMENTS])
    rarities = np.rint(UNIT * (1 + np.log((1 + len(distinct)) / (1 + frequencies[buckets]))))
    weights, lengths = _weigh(counts[:, buckets], rarities.astype(np.int16))
    axes = np.zeros((0, dimensions), np.int16)
    if len(buckets):
        found = principal_axes(weights.multiply(1 / lengths).tocsr().astype(np.float32), dimensions)
        axes = np.rint(found * (2**15 - 1) / np.abs(found).max(0).clip(1e-30)).astype(np.int16)
    if step == 1:
        projected = _project(weights, lengths, axes)
    else:
        projected = _project_all(
            terms_of, texts, buckets, rarities.astype(np.int16), axes, progress
        )
    stored = buckets.astype("<i4"), rarities.astype("<i2"), axes.astype("<i2")
    encoding = fit_encoding(projected, lossless=False)
    return FittedTerms(encoding, {}, *(part.tobytes() for part in stored)), projected


def _project_all(
    terms: TermSplitter,
    texts: Sequence[str],
    buckets: np.ndarray,
    rarities: np.ndarray,
    axes: np.ndarray,
    progress: Progress,
) -> Floats:
    projected, done, wide = np.empty((len(texts), axes.shape[1])), 0, axes.astype(np.int64)
    for counts in term_counts(terms, texts, "Featurising", progress):
        rows = slice(done, done := done + counts.shape[0])
        projected[rows] = _project(*_weigh(counts[:, buckets], rarities), wide)
    return projected


def _weigh(counts: Any, rarities: np.ndarray) -> tuple[Any, Floats]:
    """Sparse integer weights, and each row's length."""
    weights = counts.copy()
    weights.data = damped(counts.data) * rarities[counts.indices]
    squares = np.asarray(weights.multiply(weights).sum(1))
    return weights, np.sqrt(np.maximum(squares, 1))


def _project(weights: Any, lengths: Floats, axes: np.ndarray) -> Floats:
    return np.asarray(weights @ axes.astype(np.int64, copy=False) / lengths)
