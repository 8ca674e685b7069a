"""The sizes past which a matter is refused."""

MAX_DOCUMENTS = 2_000_000
MAX_DIMENSIONS = 1024
MAX_CELLS = 1 << 27
"""Documents times dimensions: a party's shares of them take 1 GiB."""

MAX_EXAMPLES, MAX_EXAMPLE_CELLS = 1 << 24, 500_000_000
"""For rados, of which the parties hold only sums."""

MAX_MAGNITUDE = 1e15
"""Of a feature. A little further on, float64 merges distinct integers."""

MAX_ID_CHARACTERS = 1000
MAX_DOCUMENT_BYTES = 120 << 20
MAX_SEALED_BYTES = 126 << 20
"""An original with its text and its attachments. Padded to 128 MiB, it still fits a parcel."""

# The text that is sealed with a document. Extraction stops well short of each.
MAX_SEALED_CHARACTERS = 20_000_000
MAX_SEALED_PARTS = 2_000
MAX_SEALED_DEPTH = 32
MAX_SEALED_LINE = 100_000
"""The characters of a name, a header or a notice."""
MAX_SEALED_LINKS = 100_000

MAX_MESSAGE_BYTES = 256 << 20
MAX_PUBLIC_BYTES = 32 << 20
"""The part of a message that is neither shares nor sealed documents."""

PARCEL_BYTES = 16 << 20
"""Sealed documents travel in parcels of about this size, or singly if they are larger."""

MAX_PARCEL_BYTES = 160 << 20
"""Well below MAX_MESSAGE_BYTES, so that whatever a party accepts it can also pass on."""


def size_problem(documents: int, dimensions: int, most: int = MAX_DOCUMENTS) -> str | None:
    """Why a corpus of this size is refused, or None. `most` is the limit on documents."""
    cells = MAX_CELLS if most <= MAX_DOCUMENTS else MAX_EXAMPLE_CELLS
    for count, limit, what in (
        (documents, most, "documents"),
        (dimensions, MAX_DIMENSIONS, "features"),
        (documents * dimensions, cells, "feature values in all"),
    ):
        if not 1 <= count <= limit:
            return f"there are {count:,} {what}; a matter takes 1 to {limit:,}"
    return None
