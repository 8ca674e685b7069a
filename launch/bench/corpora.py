"""Public data sets of labelled documents and rows, and a stand-in for when they are absent."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from launch.files import load_table
from protocol import tables
from protocol.documents.collection import load_collection
from protocol.documents.labels import read_labels
from protocol.features.corpus import DIMENSIONS, Corpus, text_corpus


@dataclass(frozen=True)
class PublicCollection:
    file: str
    text: tuple[str, ...]
    label: str
    positive: str | None = None
    labels_file: Path | None = None

    def load(self, path: Path, dimensions: int = DIMENSIONS) -> tuple[Corpus, np.ndarray]:
        collection = load_collection(path, text=self.text)
        labels = read_labels(collection, self.label, self.positive, self.labels_file)
        return text_corpus(collection.documents, collection.texts, dimensions), labels == 1


@dataclass(frozen=True)
class PublicTable:
    """The label is its last column."""

    file: str
    header: bool
    positive: str | None = None
    positive_from: float | None = None

    def load(self, path: Path) -> tuple[np.ndarray, np.ndarray]:
        table = load_table(path, self.header, None, ())
        *_, label = table.columns
        values = tables.feature_values(table, tables.feature_names([table], [label]))
        return values, tables.class_labels(table, label, self.positive, self.positive_from)


TABLES = {
    "Abalone": PublicTable("tabular/abalone.csv", False, positive_from=10),
    "White wine": PublicTable("tabular/winequality-white.csv", True, positive_from=6),
    "MAGIC": PublicTable("tabular/magic04.data.gz", False, "g"),
    "EEG": PublicTable("tabular/eeg_eye_state.arff.gz", True, "1"),
    "HTRU2": PublicTable("tabular/HTRU_2.csv.gz", False, "1"),
    "Banknote": PublicTable("tabular/banknote_authentication.csv", False, "1"),
}
_REUTERS = "documents/reuters21578-modapte.jsonl.gz", ("title", "body"), "topics"
_ABSTRACTS = ("title", "abstract"), "label_included"
COLLECTIONS = {
    "Reuters grain": PublicCollection(*_REUTERS, "grain"),
    "Reuters crude": PublicCollection(*_REUTERS, "crude"),
    "Spam": PublicCollection("documents/spamassassin-eml.tar.xz", (), "folder", "spam-1"),
    "Bannach-Brown": PublicCollection("documents/bannach-brown-2019.csv.gz", *_ABSTRACTS),
    "Nagtegaal": PublicCollection("documents/nagtegaal-2019.csv.gz", *_ABSTRACTS),
    "Enron bids": PublicCollection("documents/enron-energy-bids.csv.gz", ("text",), "responsive"),
}


def synthetic_stories(count: int) -> Iterator[tuple[str, bool]]:
    """Random words with Zipf's law, in twenty topics of which one is responsive."""
    random = np.random.default_rng(0)
    for topic in random.integers(20, size=count):
        words = random.zipf(1.3, 130) % 20_000
        words[:30] = words[:30] % 200 + 1000 * (topic + 1)
        yield " ".join(f"w{word}" for word in words), topic == 0


def write_synthetic_stories(path: Path, count: int) -> PublicCollection:
    with path.open("w") as file:
        file.write("text,label\n")
        file.writelines(f"{story},{int(label)}\n" for story, label in synthetic_stories(count))
    return PublicCollection(path.name, ("text",), "label")
