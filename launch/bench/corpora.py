"""Public collections of labelled documents, and a stand-in for when they are absent."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from protocol.documents.collection import load_collection
from protocol.documents.labels import read_labels
from protocol.features.corpus import Corpus, text_corpus


@dataclass(frozen=True)
class Published:
    file: str
    text: tuple[str, ...]
    label: str
    positive: str | None = None

    def load(self, path: Path) -> tuple[Corpus, np.ndarray]:
        collection = load_collection(path, text=self.text)
        labels = read_labels(collection, self.label, self.positive)
        return text_corpus(collection.documents, collection.texts), labels == 1


_REUTERS = "documents/reuters21578-modapte.jsonl.gz", ("title", "body"), "topics"
_ABSTRACTS = ("title", "abstract"), "label_included"
COLLECTIONS = {
    "Reuters grain": Published(*_REUTERS, "grain"),
    "Reuters crude": Published(*_REUTERS, "crude"),
    "Spam": Published("documents/spamassassin-eml.tar.xz", (), "folder", "spam-1"),
    "Bannach-Brown": Published("documents/bannach-brown-2019.csv.gz", *_ABSTRACTS),
    "Nagtegaal": Published("documents/nagtegaal-2019.csv.gz", *_ABSTRACTS),
}


def write_synthetic_stories(path: Path, count: int) -> Published:
    """Random words with Zipf's law, in twenty topics of which one is responsive."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("text,label\n")
        for topic in random.integers(20, size=count):
            words = random.zipf(1.3, 130) % 20_000
            words[:30] = words[:30] % 200 + 1000 * (topic + 1)
            file.write(f"{' '.join(f'w{word}' for word in words)},{int(topic == 0)}\n")
    return Published(path.name, ("text",), "label")
