"""The several requests of one matter, and the tags that say which of them a document answers."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated

import msgspec

from protocol.errors import BadInput, PeerFault
from protocol.roles import PRODUCER, REQUESTER
from protocol.sealing import Document

MAX_REQUESTS = 200

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=40)]
Tags = Annotated[tuple[Name, ...], msgspec.Meta(max_length=MAX_REQUESTS)]
"""The names of the requests that one document answers."""
Tagger = Callable[[Sequence[Document]], list[Tags]]
"""Looks up the tags that a side has given these documents."""

_BETWEEN = r"[;,|\n\[\]\"]"


class Request(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One of several."""

    name: Name
    text: str
    recall: float | None = None
    """A target of its own, beside the one for all requests together."""

    def __post_init__(self) -> None:
        name = self.name
        is_plain = name.isprintable() and name == name.strip() and not re.search(_BETWEEN, name)
        if not (is_plain and 1 <= len(name) <= 40):
            raise BadInput(
                f"a request's name is 1 to 40 characters, with none of ; , | [ ] \", and "
                f"{name[:50]!r} is not"
            )
        if not self.text.strip():
            raise BadInput(f"the request {name} has no text")
        if self.recall is not None and not 0 < self.recall <= 1:
            raise BadInput(
                f"the recall of request {name} is a fraction above 0 and up to 1, not {self.recall}"
            )
        if self.recall:  # as a file reads back
            msgspec.structs.force_setattr(self, "recall", float(self.recall))


def require_distinct(requests: Sequence[Request]) -> None:
    """Raises BadInput if there are none or too many, or two have one name."""
    if not 1 <= len(requests) <= MAX_REQUESTS:
        raise BadInput(f"a matter takes 1 to {MAX_REQUESTS} requests, not {len(requests):,}")
    keys = [_key(request.name) for request in requests]
    if twice := [request.name for request in requests if keys.count(_key(request.name)) > 1]:
        raise BadInput(f"two requests have the name {twice[0]}")


def tags_in(cell: str, names: Sequence[str]) -> Tags:
    """Those that a cell such as "1; 3" lists, in the order of `names`.

    Raises BadInput for any other word.
    """
    listed = {_key(word): word.strip() for word in re.split(_BETWEEN, cell) if word.strip()}
    for key in listed.keys() - set(map(_key, names)):
        raise BadInput(f"no request is named {listed[key][:50]!r}; they are {'; '.join(names)}")
    return tuple(name for name in names if _key(name) in listed)


def _key(name: str) -> str:
    """A spreadsheet may have made 1.0 of 1."""
    return re.sub(r"^(\d+)\.0$", r"\1", " ".join(name.casefold().split()))


def untagged(documents: Sequence[Document]) -> list[Tags]:
    """The `Tagger` of a side that gives none."""
    return [()] * len(documents)


class Tagging:
    """What each side says that the delivered documents answer. Nobody rules on a tag."""

    def __init__(self, requests: Iterable[Request] | None = None) -> None:
        self._names = {request.name for request in requests or ()}
        self.by_role: Mapping[str, dict[int, Tags]] = {PRODUCER: {}, REQUESTER: {}}

    def fit(self, rows: Sequence[int], tags: Sequence[Tags]) -> bool:
        """Whether each row has its tags, which are of the matter's requests, and none twice."""
        are_known = all(len(self._names.intersection(own)) == len(own) for own in tags)
        return are_known and len(tags) == len(rows)

    def add(self, role: str, rows: Sequence[int], tags: Sequence[Tags]) -> None:
        """Raises PeerFault unless they `fit`."""
        if not self.fit(rows, tags):
            raise PeerFault(role, "gave tags that are not of the requests")
        self.by_role[role].update(zip(rows, tags, strict=True))

    def of(self, row: int) -> Tags:
        """The requester's tags, or the producer's where it gave none.

        A figure counts these, so that the producer cannot flatter it.
        """
        return self.by_role[REQUESTER].get(row) or self.by_role[PRODUCER].get(row, ())

    def by_either(self, name: str, rows: Iterable[int]) -> list[int]:
        """Those of the rows that either side tags so.

        The matter stops by these, so that the requester cannot see more by tagging fewer.
        """
        sides = self.by_role.values()
        return [row for row in rows if any(name in tags.get(row, ()) for tags in sides)]
