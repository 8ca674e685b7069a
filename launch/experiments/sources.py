"""Where the data sets come from: built in, public, or the user's own."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA

import launch
from launch.bench.corpora import COLLECTIONS, TABLES, PublicCollection
from launch.bench.figure import example_data
from launch.experiments.dataset import SYNTHETIC, Dataset, synthetic
from launch.local.inputs import MatterInputs
from launch.local.parts import ProducerPart
from protocol.errors import BadInput
from protocol.features.corpus import DIMENSIONS, UNLABELLED

OWN = "your data"
"""Not the file's name, which would end up in published results."""
FEWEST_OF_A_CLASS = 10

_Rows = tuple[np.ndarray, np.ndarray]


def _bundled(loader: Callable[..., _Rows], positive: int) -> _Rows:
    values, classes = loader(return_X_y=True)
    return values, classes == positive


def _mailbox() -> _Rows:
    folder = Path(launch.__file__).parent / "mailbox"
    mail = PublicCollection("mailbox.mbox", (), "truth", labels_file=folder / "labels.csv")
    corpus, truth = mail.load(folder / mail.file)
    return corpus.features, truth


def _digits() -> _Rows:
    images, zero = _bundled(datasets.load_digits, 0)
    return PCA(16, svd_solver="full").fit_transform(images), zero


_BUILT_IN: dict[str, Callable[[], _Rows]] = {
    "breast cancer": lambda: _bundled(datasets.load_breast_cancer, 0),
    "wine cultivars": lambda: _bundled(datasets.load_wine, 0),
    "digits": _digits,
    "mailbox": _mailbox,
}


def named(name: str, seed: int, quick: bool, dimensions: int = DIMENSIONS) -> Dataset | None:
    """None for a public set that is not in the folder that DISCLOSE_DATA names."""
    if name == SYNTHETIC:
        documents, width = (120, 3) if quick else (1000, 5)
        return synthetic(documents, width, np.random.default_rng(seed))
    if name in _BUILT_IN:
        return Dataset.of(name, *_BUILT_IN[name]())
    if name in TABLES:
        path = example_data(TABLES[name].file)
        return Dataset.of(name, *TABLES[name].load(path)) if path else None
    if name not in COLLECTIONS:
        known = ", ".join([SYNTHETIC, *_BUILT_IN, *TABLES, *COLLECTIONS])
        raise BadInput(f"there is no data set {name!r}; pass a Dataset, or choose from {known}")
    if not (path := example_data(COLLECTIONS[name].file)):
        return None
    corpus, truth = COLLECTIONS[name].load(path, dimensions)
    return Dataset(name, corpus.features.astype(float), corpus.features, truth)


def own(inputs: MatterInputs) -> Dataset:
    """The rows that have usable text and a true label."""
    rows = [at for at in inputs.with_text if inputs.truth[at] != UNLABELLED]
    part, truth = inputs.producer, inputs.truth[rows] == 1
    if min(truth.sum(), (~truth).sum()) < FEWEST_OF_A_CLASS:
        raise BadInput(
            f"an experiment needs {FEWEST_OF_A_CLASS} labelled documents of each class, not "
            f"{truth.sum():,} responsive and {(~truth).sum():,} others; --label names the column"
        )
    corpus = part.corpus()
    mapped = getattr(corpus.featuriser, "feature_map", None)
    values = part.values if isinstance(part, ProducerPart) and not mapped else corpus.features
    return Dataset(OWN, values[rows].astype(float), corpus.features[rows], truth)
