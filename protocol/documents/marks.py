"""What a producer's marks of privilege cover, and what else she should look at."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from email.parser import BytesHeaderParser
from typing import NamedTuple

from protocol.documents.copies import NEAR, fingerprint, phrases
from protocol.documents.extraction import Extracted, extract
from protocol.sealing import Document

COPY = "marked as privileged too, as a copy"
NEAR_COPY = "NOT marked, but holds much of a privileged document"
THREAD = "NOT marked, but in the thread of a privileged message"

_REPLY = re.compile(r"^(\s*(re|fwd?|aw|wg|tr|sv)\s*(\[\d+\])?\s*:)+", re.IGNORECASE)


class Cover(NamedTuple):
    marked: list[int]
    """Positions: her marks, every copy of those, and every message that attaches one."""
    notices: list[tuple[str, str, str]]
    """The id, kind and detail of each document that was added, or that she should consider."""


def cover(documents: Sequence[Document], marks: Sequence[int]) -> Cover:
    if not len(marks):
        return Cover([], [])
    originals = {at: extract(documents[at]) for at in marks}
    copied = {fingerprint(documents[at], found): at for at, found in originals.items()}
    quoted, sizes = defaultdict[int, list[int]](list), {}
    for at, found in originals.items():
        sizes[at] = len(its := phrases(found))
        for phrase in its.tolist():
            quoted[phrase].append(at)

    related: dict[int, tuple[str, int]] = {}
    threads = []
    for at, document in enumerate(documents):
        found = originals.get(at) or extract(document)
        threads.append(_thread_names(document, found))
        if at in originals:
            continue
        held = [fingerprint(document, found)]
        held += [fingerprint(one, extract(one)) for one in found.enclosed]
        shared = Counter(mark for key in phrases(found).tolist() for mark in quoted.get(key, ()))
        if sources := [copied[key] for key in held if key in copied]:
            related[at] = COPY, sources[0]
        elif near := [mark for mark, count in shared.items() if count >= NEAR * sizes[mark]]:
            related[at] = NEAR_COPY, min(near)
    for at, source in _same_thread(threads, marks).items():
        related.setdefault(at, (THREAD, source))

    added = [at for at, (kind, _) in related.items() if kind == COPY]
    notices = [
        (documents[at].id, kind, f"see {documents[source].id}")
        for at, (kind, source) in sorted(related.items())
    ]
    return Cover(sorted({*marks, *added}), notices)


def _thread_names(document: Document, found: Extracted) -> set[str]:
    """The message ids that it has or answers, and its subject without "Re:" and the like."""
    if document.kind != "message":
        return set()
    headers = BytesHeaderParser().parsebytes(document.content)
    ids = " ".join(str(headers[name]) for name in ("Message-ID", "In-Reply-To", "References"))
    subject = _REPLY.sub("", found.headers.get("Subject", "")).strip().casefold()
    return {*re.findall(r"<[^<>\s]+>", ids), subject} - {""}


def _same_thread(threads: list[set[str]], marks: Sequence[int]) -> dict[int, int]:
    """Each unmarked message that a chain of shared names joins to a marked one, with that one."""
    holders = defaultdict[str, list[int]](list)
    for at, names in enumerate(threads):
        for name in names:
            holders[name].append(at)
    reached, pending = {at: at for at in marks}, list(marks)
    while pending:
        for name in threads[at := pending.pop()]:
            new = [other for other in holders.pop(name, ()) if other not in reached]
            reached.update(dict.fromkeys(new, reached[at]))
            pending += new
    return {at: source for at, source in reached.items() if at != source}
