"""What a producer's marks of privilege cover, and what else she should look at."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence, Set
from email.parser import BytesHeaderParser
from typing import NamedTuple

from protocol.documents.copies import NEAR, phrases
from protocol.documents.extracted import MAIL, Extracted
from protocol.documents.readings import Kept, Lazy, kept
from protocol.documents.redaction import PrivilegeClaim
from protocol.sealing import Document

COPY = "marked as privileged too, as a copy"
NEAR_COPY = "NOT marked, but shares much with a privileged document"
THREAD = "NOT marked, but in the thread of a privileged message"

_LEFT_OUT = "of a privileged document that the scope or an earlier matter leaves out"

_SHORTEST_EXCERPT = 10
"""In words. Anything shorter, such as a greeting, is part of almost any text."""

_REPLY = re.compile(r"^(\s*(re|fwd?|aw|wg|tr|sv)\s*(\[\d+\])?\s*:)+", re.IGNORECASE)


class Cover(NamedTuple):
    marked: list[int]
    """Positions: her marks, every copy of those, and every message that attaches one."""
    notices: list[tuple[str, str, str]]
    """The id, kind and detail of each document that was added, or that she should consider."""
    sources: dict[int, list[int | None]] = {}  # noqa: RUF012
    """For each that is or holds a copy, the marks that cover it. None is one from elsewhere."""

    def claims(self, hers: Mapping[int, PrivilegeClaim]) -> dict[int, PrivilegeClaim]:
        """A copy has the claim of its original. One that several claims cover is claimed whole."""
        found = dict(hers)
        for at, sources in self.sources.items():
            its = [
                PrivilegeClaim() if of is None else hers.get(of, PrivilegeClaim()) for of in sources
            ]
            first = hers.get(at, its[0])
            found[at] = (
                first if set(its) == {first} else PrivilegeClaim(first.basis, first.description)
            )
        return {at: one for at, one in found.items() if at in hers or one != PrivilegeClaim()}


def cover(
    documents: Sequence[Document],
    marks: Sequence[int],
    readings: Sequence[Kept] = (),
    elsewhere: Set[bytes] = frozenset(),
) -> Cover:
    """`readings` saves extracting them again.

    `elsewhere` has the fingerprints of privileged documents that are not in this deposit.
    """
    if not (len(marks) or elsewhere):
        return Cover([], [])
    readings = readings or Lazy(len(documents), lambda at: kept(documents[at]))
    originals = {at: readings[at] for at in marks}
    copied = defaultdict[bytes, list[int | None]](list, {key: [None] for key in elsewhere})
    for at, one in originals.items():
        copied[one.fingerprints[0]].append(at)
    attached = {key: at for at, one in originals.items() for key in one.fingerprints[1:]}
    passages = _Passages({at: one.found for at, one in originals.items()})

    related: dict[int, tuple[str, int | None]] = {}
    covering: dict[int, list[int | None]] = {}
    threads = []
    for at, document in enumerate(documents):
        reading = originals.get(at) or readings[at]
        found, held = reading.found, reading.fingerprints
        threads.append(_thread_names(document, found))
        if sources := [of for key in held for of in copied.get(key, ())]:
            covering[at] = sources
        if at in originals:
            continue
        if sources:
            related[at] = COPY, sources[0]
        elif near := [attached[key] for key in held if key in attached] or passages.met(found):
            related[at] = NEAR_COPY, min(near)
    marked = sorted({*marks, *(at for at, (kind, _) in related.items() if kind == COPY)})
    for at, source in _same_thread(threads, marked).items():
        related.setdefault(at, (THREAD, source))
    notices = [
        (documents[at].id, kind, _LEFT_OUT if of is None else f"see {documents[of].id}")
        for at, (kind, of) in sorted(related.items())
    ]
    return Cover(marked, notices, covering)


class _Passages:
    """The body and each attachment of every marked document, by their phrases."""

    def __init__(self, marked: dict[int, Extracted]) -> None:
        self._owners: list[tuple[int, int]] = []  # a position, and the passage's size
        self._holders = defaultdict[int, list[int]](list)
        for at, found in marked.items():
            for passage in _passages(found):
                for phrase in passage:
                    self._holders[phrase].append(len(self._owners))
                self._owners.append((at, len(passage)))

    def met(self, found: Extracted) -> list[int]:
        """The marked documents that this one quotes at length, or is an excerpt of."""
        met = []
        for passage in _passages(found):
            shared = Counter(one for phrase in passage for one in self._holders.get(phrase, ()))
            for one, count in shared.items():
                at, size = self._owners[one]
                if count >= NEAR * min(size, max(len(passage), _SHORTEST_EXCERPT)):
                    met.append(at)
        return met


def _passages(found: Extracted) -> list[list[int]]:
    texts = found.body, *(attachment.text for attachment in found.attachments)
    return [phrases(text).tolist() for text in texts]


def _thread_names(document: Document, found: Extracted) -> set[str]:
    """The message ids that it has or answers, and its subject without "Re:" and the like."""
    if document.kind not in MAIL:
        return set()
    headers = BytesHeaderParser().parsebytes(document.content[: 1 << 17])
    ids = f"{found.headers.get('Message-ID')} {headers['In-Reply-To']} {headers['References']}"
    subject = _REPLY.sub("", found.headers.get("Subject", "")).strip().casefold()
    return {*re.findall(r"<[^<>\s]+>", ids), subject} - {""}


def _same_thread(threads: list[set[str]], marks: Sequence[int]) -> dict[int, int]:
    """Each unmarked message that a chain of shared names joins to a marked one, with that one."""
    holders = defaultdict[str, list[int]](list)
    for at, names in enumerate(threads):
        for name in names:
            holders[name].append(at)
    reached, pending = {at: at for at in marks}, deque(marks)
    while pending:
        for name in threads[at := pending.popleft()]:
            new = [other for other in holders.pop(name, ()) if other not in reached]
            reached.update(dict.fromkeys(new, reached[at]))
            pending += new
    return {at: source for at, source in reached.items() if at != source}
