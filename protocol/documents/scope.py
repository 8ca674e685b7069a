"""Which documents a matter is about, as the sides agree it."""

import datetime
import re
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any

import msgspec

from protocol.documents.extracted import as_seen
from protocol.documents.terms import folded
from protocol.errors import BadInput

_Names = Annotated[
    tuple[Annotated[str, msgspec.Meta(max_length=1000)], ...], msgspec.Meta(max_length=1000)
]
_Count = Annotated[int, msgspec.Meta(ge=0, le=1 << 40)]


class Scope(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A document must meet each part that is given. One that cannot be tested stays in."""

    dates: tuple[tuple[datetime.date, datetime.date], ...] = ()
    """Ranges, with both ends."""
    custodians: _Names = ()
    terms: _Names = ()
    """Words or phrases, of which it must hold one. A final * stands for any ending."""

    def __post_init__(self) -> None:
        if any(first > last for first, last in self.dates):
            raise BadInput("a range of dates ends before it begins")
        if wordless := [term for term in self.terms if not re.search(r"[^\W_]", folded(term))]:
            raise BadInput(f"the search term {wordless[0]!r} has no word")

    def __bool__(self) -> bool:
        return bool(self.dates or self.custodians or self.terms)

    def __str__(self) -> str:
        parts = {
            "dates": [f"{first} to {last}" for first, last in self.dates],
            "custodians": self.custodians,
            "terms": [f'"{term}"' for term in self.terms],
        }
        return "; ".join(f"{name} {', '.join(given)}" for name, given in parts.items() if given)

    def widened(self, more: "Scope") -> "Scope":
        """With what `more` names too. Raises BadInput if that would limit an unlimited part."""
        parts: dict[str, Any] = {}
        for name in self.__struct_fields__:
            own, added = getattr(self, name), getattr(more, name)
            if added and not own:
                raise BadInput(f"the scope has no limit on {name}, and a wave only widens it")
            parts[name] = tuple(dict.fromkeys([*own, *added]))
        return Scope(**parts)

    def leaves_out(
        self, custodians: Sequence[str], day: datetime.date | None, text: str | None
    ) -> str | None:
        """The first part of the scope that leaves a document out, such as "dates", or None.

        `day` is None if it is not known, and `text` unless all of it could be read.
        """
        agreed = {name.casefold() for name in self.custodians}
        if agreed and custodians and agreed.isdisjoint(map(str.casefold, custodians)):
            return "custodians"
        if day and self.dates and not any(first <= day <= last for first, last in self.dates):
            return "dates"
        if text and self.terms and not _search(self.terms).search(folded(as_seen(text))):
            return "terms"
        return None


class LeftOut(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """How many documents each part of the scope left out, after those before it."""

    custodians: _Count = 0
    dates: _Count = 0
    terms: _Count = 0
    earlier: _Count = 0
    """Those that an earlier matter has dealt with."""

    def __str__(self) -> str:
        return (
            f"{self.custodians:,} by custodian, {self.dates:,} by date and {self.terms:,} by "
            "search term"
        )


@cache
def _search(terms: tuple[str, ...]) -> re.Pattern[str]:
    def pattern(term: str) -> str:
        words = re.findall(r"[^\W_]+", folded(term))
        # Scripts that are written without spaces have no edges to their words.
        start, end = (r"(?<![^\W_])", r"(?![^\W_])") if words[0][0] < "\u0e00" else ("", "")
        if term.endswith("*"):
            end = ""
        return start + r"[\W_]*".join(map(re.escape, words)) + end

    return re.compile("|".join(map(pattern, terms)))
