"""Numbers, lists and paragraphs, as every report and command prints them."""

import math
import textwrap
from collections.abc import Mapping, Sequence


def count_of_documents(count: int) -> str:
    """Such as "1 document" or "1,200 documents"."""
    return "1 document" if count == 1 else f"{count:,} documents"


def percent(bound: float) -> str:
    """A lower bound to a tenth of a percent. It is never rounded up."""
    return f"{math.floor(round(1000 * bound, 9)) / 10:g}%"


def some(names: Sequence[str], shown: int = 2) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def aligned(paragraphs: Mapping[str, str]) -> str:
    """Paragraphs for a terminal, each wrapped beside its heading."""
    width = max(map(len, paragraphs)) + 2
    return "\n".join(
        textwrap.fill(text, 88, initial_indent=heading.ljust(width), subsequent_indent=" " * width)
        for heading, text in paragraphs.items()
    )
