"""From documents and their text to a corpus."""

from collections.abc import Iterable, Sequence

import numpy as np

from protocol.documents.extraction import extractor_versions
from protocol.errors import BadInput
from protocol.features.corpus import Corpus
from protocol.features.embedding import fit_embedding
from protocol.features.featuriser import TextFeaturiser
from protocol.features.terms import fit_terms
from protocol.features.text import NO_BODY
from protocol.limits import size_problem
from protocol.sealing import Document

DIMENSIONS = 64
_READ_IN_FULL = ("guessed charset", "From line", "renamed")


def text_corpus(
    documents: Sequence[Document],
    texts: Sequence[str],
    dimensions: int = DIMENSIONS,
    model: str | None = None,
    featuriser: TextFeaturiser | None = None,
    notices: Iterable[tuple[int, str]] = (),
    format_1: bool = False,
    extractor: int | None = None,
) -> Corpus:
    """With the given featuriser, or else one that is fitted to these texts.

    `notices` are the position and kind of each oddity in reading. A message with text in its
    headers only has too little to vouch for it, so its row is blank. In a matter of `format_1`
    such a row keeps the features that may have been deposited already.

    `extractor` is the version that gave the texts, which a fitted featuriser pins.
    """
    if problem := size_problem(len(texts), featuriser.dimensions if featuriser else dimensions):
        raise BadInput(problem)
    versions = extractor_versions(extractor)
    if featuriser:
        featuriser.require_same_extractors()
        projected = featuriser.project(texts)
    elif model:
        featuriser, projected = fit_embedding(texts, dimensions, versions, model)
    else:
        featuriser, projected = fit_terms(texts, dimensions, versions)
    noticed = list(notices)
    features = featuriser.encoded(projected)
    blank = ~projected.any(1) if format_1 else (features == featuriser.blank).all(1)
    textless = {at for at, kind in noticed if kind == NO_BODY}.union(np.flatnonzero(blank).tolist())
    if not format_1:
        features[list(textless)] = featuriser.blank
    partly_read = {at for at, kind in noticed if kind not in _READ_IN_FULL} - textless
    return Corpus(
        featuriser, features, documents.__getitem__, sorted(textless), (), len(partly_read)
    )
