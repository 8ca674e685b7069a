"""Where the data sets come from: built in, public, or the user's own."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn import datasets
from sklearn.decomposition import PCA

import launch
from launch.bench.corpora import COLLECTIONS
from launch.bench.figure import example_data
from launch.experiments.dataset import SYNTHETIC, Dataset, synthetic
from launch.files import load_table
from launch.local.inputs import MatterInputs
from launch.local.parts import ProducerPart
from protocol import tables
from protocol.documents.collection import load_collection
from protocol.documents.labels import read_labels
from protocol.errors import BadInput
from protocol.features.corpus import UNLABELLED, text_corpus

OWN = "your data"
"""Not the file's name, which would end up in published results."""
FEWEST_OF_A_CLASS = 10

_Rows = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class _PublicTable:
    """The label is its last column."""

    file: str
    header: bool
    positive: str | None = None
    positive_from: float | None = None

    def load(self, path: Path) -> _Rows:
        table = load_table(path, self.header, None, ())
        *_, label = table.columns
        values = tables.feature_values(table, tables.feature_names([table], [label]))
        return values, tables.class_labels(table, label, self.positive, self.positive_from)


def _bundled(loader: Callable[..., _Rows], positive: int) -> _Rows:
    values, classes = loader(return_X_y=True)
    return values, classes == positive


def _mailbox() -> _Rows:
    folder = Path(launch.__file__).parent / "mailbox"
    mail = load_collection(folder / "mailbox.mbox")
    truth = read_labels(mail, "truth", file=folder / "labels.csv")
    return text_corpus(mail.documents, mail.texts).features, truth == 1


def _digits() -> _Rows:
    images, zero = _bundled(datasets.load_digits, 0)
    return PCA(16, svd_solver="full").fit_transform(images), zero


_BUILT_IN: dict[str, Callable[[], _Rows]] = {
    "breast cancer": lambda: _bundled(datasets.load_breast_cancer, 0),
    "wine cultivars": lambda: _bundled(datasets.load_wine, 0),
    "digits": _digits,
    "mailbox": _mailbox,
}
_TABLES = {
    "Abalone": _PublicTable("tabular/abalone.csv", False, positive_from=10),
    "White wine": _PublicTable("tabular/winequality-white.csv", True, positive_from=6),
    "MAGIC": _PublicTable("tabular/magic04.data.gz", False, "g"),
    "EEG": _PublicTable("tabular/eeg_eye_state.arff.gz", True, "1"),
}


def named(name: str, seed: int, quick: bool) -> Dataset | None:
    """None for a public set that is not in the folder that DISCLOSE_DATA names."""
    if name == SYNTHETIC:
        documents, dimensions = (120, 3) if quick else (1000, 5)
        return synthetic(documents, dimensions, np.random.default_rng(seed))
    if name in _BUILT_IN:
        return Dataset.of(name, *_BUILT_IN[name]())
    if name in _TABLES:
        path = example_data(_TABLES[name].file)
        return Dataset.of(name, *_TABLES[name].load(path)) if path else None
    if not (path := example_data(COLLECTIONS[name].file)):
        return None
    corpus, truth = COLLECTIONS[name].load(path)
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
