"""What a claim of privilege protects, which other documents hold that, and which come close."""

import hashlib
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from email.parser import BytesHeaderParser
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np

from protocol.documents.boilerplate import REPLY, Boilerplate, Origin, is_stock, origin_of
from protocol.documents.copies import NEAR, phrases
from protocol.documents.extracted import MAIL, Extracted, Part
from protocol.documents.parts import read_parts
from protocol.documents.readings import Kept, Lazy, kept
from protocol.documents.redaction import REDACTED, PrivilegeClaim, substitute
from protocol.documents.wording import PHRASE, SENTENCE, Hashes, Words, among, runs
from protocol.errors import BadInput
from protocol.sealing import Document

COPY = "marked as privileged too, as it holds what is claimed"
NEAR_COPY = "NOT marked, but shares much with a privileged document"
THREAD = "NOT marked, but in the thread of a privileged message"

_LEFT_OUT = "of a privileged document that the scope or an earlier matter leaves out"

_SHORTEST_EXCERPT = 10
"""In words. Anything shorter, such as a greeting, is part of almost any text."""
_SHORTEST_ALONE = 6
"""In letters. A passage that is shorter is recognised only by the words around it."""


class Protected(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What one claim protects, as hashes. `Protected(fingerprint)` is a whole document alone.

    Hashes confirm a guess at the words, so it stays with the producer.
    """

    fingerprint: bytes
    basis: str = ""
    description: str = ""
    is_partial: bool = False
    files: tuple[bytes, ...] = ()
    """The fingerprint of each claimed attachment."""
    texts: tuple[bytes, ...] = ()
    """For each claimed text, the hashes of its phrases, of 8 bytes each and little-endian."""
    passages: tuple[tuple[int, int], ...] = ()
    """The length and the hash of each claimed passage."""
    contexts: bytes = b""
    """The hashes of the phrases around passages that are too short or common to tell alone."""
    shortest: int = SENTENCE
    """No hash in `texts` or `contexts` is of fewer letters."""


class Holds:
    """The claims so far, and the claim that each document of a collection needs for them.

    The first claim that is made here reads the whole collection once, to learn its boilerplate.
    `readings` saves extracting the documents again.
    """

    def __init__(self, documents: Sequence[Document], readings: Sequence[Kept] = ()) -> None:
        self._documents = documents
        self.readings = readings or Lazy(len(documents), lambda at: kept(documents[at]))
        self._protected: list[tuple[Protected, int | None]] = []
        self._given: dict[int, PrivilegeClaim] = {}
        self._by_file = defaultdict[bytes, list[int]](list)
        self._table: tuple[Hashes, np.ndarray] | None = None
        self._near: tuple[_Passages, set[str]] | None = None
        self._shortest = SENTENCE

    def protect(self, position: int, claim: PrivilegeClaim) -> Protected:
        """Add the producer's claim over a document of the collection."""
        protected = self.protected(self._documents[position], claim, self.readings[position])
        self._given[position], self._near = claim, None
        self._add(protected, position)
        return protected

    def add(self, protected: Protected) -> None:
        """Add a claim over a document that is not in the collection."""
        self._add(protected, None)

    def protected(
        self, document: Document, claim: PrivilegeClaim, reading: Kept | None = None
    ) -> Protected:
        """What a claim over any document would protect. It is not added."""
        reading = reading or kept(document)
        said = reading.fingerprints[0], claim.basis, claim.description
        if document.kind == "row":
            return Protected(*said)
        origin, parts = origin_of(reading), _parts(document, reading)
        files, texts, bodies = [], [], []
        for at in _claimed(parts, claim):
            part, key = parts[at]
            if at and not claim.is_partial and self._boilerplate.is_logo(part, key, origin):
                continue
            if at and part.content.strip():
                files.append(key)
            is_file = not part.headers and (at > 0 or document.kind not in ("text", "fields"))
            for words in map(Words, _texts(part)):
                bodies.append((words, *self._boilerplate.own(words, origin, is_file=is_file)))
        if not claim.is_partial:  # a text that is too large is sealed without some attachments
            files += sorted(set(reading.fingerprints) - {key for _, key in parts})
        # A bare forward adds nothing, so what it quotes must be what is claimed.
        is_bare = bool(bodies) and not self._says_something(*bodies[0], origin)
        for words, own, is_quoted in bodies:
            texts.append(self._boilerplate.telling(words, own & (is_bare | ~is_quoted), origin))

        passages, contexts, shortest = [], [np.zeros(0, np.uint64)], SENTENCE
        # A message of a few words has no phrase, and is protected as a passage is.
        whole = [] if claim.is_partial or files or any(map(len, texts[:1])) else bodies[:1]
        brief = [words.said(*one) for words, own, _ in whole for one in runs(own)[:1]]
        brief = [one for one in brief if not is_stock(Words(one))]
        for words in filter(len, map(Words, [*claim.passages, *brief])):
            length, its = words.letters(0, len(words)), _whole(words)
            if claim.is_partial:
                passages.append((length, int(its[0])))
            if length >= PHRASE:
                texts.append(self._of_passage(words, origin, claim.is_partial))
            elif length >= _SHORTEST_ALONE and not self._boilerplate.are_common(its, origin)[0]:
                texts.append(its)
                shortest = min(shortest, length)
            elif claim.is_partial:
                around = [one for part, _ in parts for one in _around(part, length, int(its[0]))]
                contexts += [hashes for hashes, _ in around]
                shortest = min([shortest, *(size for _, size in around)])
        return Protected(
            *said,
            claim.is_partial,
            tuple(dict.fromkeys(files)),
            tuple(_packed(one) for one in texts if len(one)),
            tuple(passages),
            _packed(np.concatenate(contexts)),
            shortest,
        )

    def claim_for(self, position: int) -> PrivilegeClaim | None:
        """The claim that keeps back all that this document holds of any claim, with its own.

        It is partial if all of those are, and cutting them out works. None if it holds nothing.
        """
        return self.judged(position)[0]

    def judged(self, position: int) -> tuple[PrivilegeClaim | None, list[int | None]]:
        """`claim_for`, and the other documents whose claims call for it; None for one elsewhere."""
        if not self._protected:
            return None, []
        reading, given = self.readings[position], self._given.get(position)
        met = [self._protected[one] for one in self._met(reading)]
        met = [(one, at) for one, at in met if at != position]
        if given and given.is_partial:
            given = self._with_its_excerpts(position, given)
        held, sources = [one for one, _ in met], [at for _, at in met]
        if not held:
            return given, []
        stated = [one for one in (given, *held) if one and (one.basis or one.description)]
        whole = (
            PrivilegeClaim(stated[0].basis, stated[0].description) if stated else PrivilegeClaim()
        )
        if not all(one.is_partial for one in (given, *held) if one):
            return whole, sources
        copied = [
            self._given[at]
            for one, at in met
            if at is not None and one.fingerprint == reading.fingerprints[0]
        ]
        with suppress(BadInput, msgspec.ValidationError):
            document = self._documents[position]
            known = [*filter(None, [given]), *copied]
            if claim := _cutting(_parts(document, reading), held, known, whole):
                return (claim if substitute(document, claim) else whole), sources
        return whole, sources

    def comes_close(self, position: int) -> bool:
        """Whether it shares much with a claimed document of the collection, or is in its thread."""
        if self._near is None:
            claimed = {at: self.readings[at].found for at in self._given}
            names = (_thread_names(self._documents[at], found) for at, found in claimed.items())
            self._near = _Passages(claimed), set[str]().union(*names)
        (passages, threads), found = self._near, self.readings[position].found
        return bool(
            passages.met(found) or threads & _thread_names(self._documents[position], found)
        )

    def _with_its_excerpts(self, position: int, given: PrivilegeClaim) -> PrivilegeClaim:
        """A document may repeat a part of its own claimed passage, in a quotation or a file."""
        own = [one for one, at in self._protected if at == position][-1:]
        document, reading = self._documents[position], self.readings[position]
        with suppress(BadInput, msgspec.ValidationError):
            claim = _cutting(_parts(document, reading), own, [given], given)
            if claim and substitute(document, claim):
                return claim
        return given

    @cached_property
    def _boilerplate(self) -> Boilerplate:
        return Boilerplate(self.readings)

    def _add(self, protected: Protected, position: int | None) -> None:
        for key in (protected.fingerprint, *protected.files):
            self._by_file[key].append(len(self._protected))
        self._protected.append((protected, position))
        self._table, self._shortest = None, min(self._shortest, protected.shortest)

    def _says_something(
        self, words: Words, own: np.ndarray, is_quoted: np.ndarray, origin: Origin
    ) -> bool:
        return bool(len(self._boilerplate.telling(words, own & ~is_quoted, origin)))

    def _of_passage(self, words: Words, origin: Origin, is_chosen: bool) -> Hashes:
        """Without a signature that was selected with it, unless nothing else was."""
        own, _ = self._boilerplate.own(words, origin, is_file=False)
        if own.all() or not len(hashes := self._boilerplate.telling(words, own, origin)):
            every = words.hashes(*words.phrases(0, len(words)))[: None if is_chosen else 0]
            return np.concatenate([every, self._boilerplate.telling(words, own, origin)])
        return hashes

    def _met(self, reading: Kept) -> list[int]:
        """The claims of which it holds something, as places in `_protected`."""
        met = {one for key in reading.fingerprints for one in self._by_file.get(key, ())}
        if self._table is None:
            each = [_unpacked(b"".join([*one.texts, one.contexts])) for one, _ in self._protected]
            hashes = np.concatenate(each)
            order = np.argsort(hashes)
            self._table = (
                hashes[order],
                np.repeat(np.arange(len(each)), list(map(len, each)))[order],
            )
        known, owners = self._table
        if len(known):
            found = reading.found
            named = (f"{one.name}\n{one.text}" for one in found.attachments)
            words = Words("\n".join([*found.headers.values(), found.body, *named]))
            hashes = words.hashes(*words.spans(self._shortest))
            for one in np.unique(hashes[among(hashes, known)]):
                met.update(
                    owners[known.searchsorted(one) : known.searchsorted(one, "right")].tolist()
                )
        return sorted(met)


class Cover(NamedTuple):
    marked: list[int]
    """Positions: the producer's marks, and every document that holds what a claim protects."""
    notices: list[tuple[str, str, str]]
    """The id, kind and detail of each document that was added, or that comes close."""
    held: Mapping[int, PrivilegeClaim] = {}
    """The claim of each of `marked`."""
    protected: Sequence[Protected] = ()
    """What each of the producer's marks protects, for later waves."""


def cover(
    documents: Sequence[Document],
    marks: Sequence[int],
    readings: Sequence[Kept] = (),
    elsewhere: Iterable[Protected | bytes] = (),
    claims: Mapping[int, PrivilegeClaim] | None = None,
    holds: Holds | None = None,
) -> Cover:
    """All that the marks hold back. A mark with none of `claims` is of the whole document.

    `elsewhere` are claims over documents that are not in this deposit, or their fingerprints.
    `holds`, if given, is of these documents, and keeps all the claims.
    """
    holds, claims = holds or Holds(documents, readings), claims or {}
    protected = [holds.protect(at, claims.get(at, PrivilegeClaim())) for at in marks]
    others = [one if isinstance(one, Protected) else Protected(one) for one in elsewhere]
    for one in sorted(others, key=lambda one: one.fingerprint):
        holds.add(one)
    if not (protected or others):
        return Cover([], [])
    originals = {at: holds.readings[at].found for at in marks}
    passages = _Passages(originals)

    related: dict[int, tuple[str, int | None]] = {}
    held: dict[int, PrivilegeClaim] = {}
    threads = []
    for at, document in enumerate(documents):
        found = holds.readings[at].found
        threads.append(_thread_names(document, found))
        claim, sources = holds.judged(at)
        if claim is not None:
            held[at] = claim
        if at in originals:
            continue
        if sources:
            related[at] = COPY, sources[0]
        elif near := passages.met(found):
            related[at] = NEAR_COPY, min(near)
    for at, source in _same_thread(threads, [*marks, *held]).items():
        related.setdefault(at, (THREAD, source))
    notices = [
        (documents[at].id, kind, _LEFT_OUT if of is None else f"see {documents[of].id}")
        for at, (kind, of) in sorted(related.items())
    ]
    return Cover(list(held), notices, held, protected)


def _parts(document: Document, reading: Kept) -> list[tuple[Part, bytes]]:
    """Each with its fingerprint."""
    found, keys = reading.found, reading.fingerprints
    if not keys[1:]:
        own = Part(document.id, document.kind, document.content, 0, found.headers, found.body)
        return [(own, keys[0])]
    parts, again = read_parts(document)
    return list(zip(parts, [keys[0], *(one.fingerprint for one in again.family)], strict=True))


def _claimed(parts: list[tuple[Part, bytes]], claim: PrivilegeClaim) -> list[int]:
    """The parts that are claimed whole, with the files in them."""
    if not claim.is_partial:
        return list(range(len(parts)))
    found, depth = [], None
    for at, (part, _) in enumerate(parts[1:], 1):
        if depth is None or part.depth <= depth:
            depth = part.depth if _sha256(part) in claim.attachments else None
        if depth is not None:
            found.append(at)
    return found


def _texts(part: Part) -> list[str]:
    """Its body; and its subject, if that says more than the name of a thread does."""
    subject = part.headers.get("Subject", "")
    words = Words(own := REPLY.sub("", subject))
    if part.body.strip() and words.letters(0, len(words)) < PHRASE:
        return [part.body]
    return [*filter(str.strip, [part.body]), own if own == subject else f"> {own}"]


def _around(part: Part, length: int, wanted: int) -> list[tuple[Hashes, int]]:
    """The phrases that contain a passage, or all of a shorter text; and their least length."""
    found = []
    for words in filter(len, map(Words, [part.body, part.headers.get("Subject", "")])):
        starts, ends = words.phrases(0, len(words))
        if not len(starts):
            starts, ends = np.array([0]), np.array([len(words)])
        for first, after in zip(*words.find(length, wanted), strict=True):
            if (has := (starts <= first) & (ends >= after)).any():
                size = int((words.offsets[ends[has]] - words.offsets[starts[has]]).min())
                found.append((words.hashes(starts[has], ends[has]), size))
    return found


def _cutting(
    parts: list[tuple[Part, bytes]],
    held: list[Protected],
    known: list[PrivilegeClaim],
    whole: PrivilegeClaim,
) -> PrivilegeClaim | None:
    """A claim that cuts `known` and whatever else is held. None if that cannot all be found."""
    passages = [passage for claim in known for passage in claim.passages]
    attachments = [one for claim in known for one in claim.attachments]
    files = {key for one in held for key in one.files}
    if parts[0][1] in files:
        return None
    attachments += [_sha256(part) for part, key in parts[1:] if key in files]
    so_far = PrivilegeClaim(passages=tuple(passages))
    withheld = _claimed(parts, PrivilegeClaim(attachments=("", *attachments)))
    unfound = {one for one in held if not any(key in one.files for _, key in parts)}
    for at, (part, _) in enumerate(parts):
        for text in (part.body, part.name, *part.headers.values()):
            words = Words(text)
            for one in held:
                if cuts := _cuts(words, one):
                    unfound.discard(one)
                if at not in withheld:
                    passages += [cut for cut in cuts if _is_left(cut, so_far)]
    if unfound:
        return None
    said = {
        "passages": list(dict.fromkeys(passages)),
        "attachments": list(dict.fromkeys(attachments)),
    }
    return msgspec.convert(msgspec.structs.asdict(whole) | said, PrivilegeClaim)


def _is_left(cut: str, claim: PrivilegeClaim) -> bool:
    """Whether the claim leaves any of these words."""
    return not claim.passages or bool(len(Words(claim.redacted(cut).replace(REDACTED, ""))))


def _cuts(words: Words, protected: Protected) -> list[str]:
    """What a text holds of a claim. Where it differs from the claim, all of the sentence."""
    is_cut = np.zeros(len(words), bool)
    for length, wanted in protected.passages:
        is_cut |= words.covered(*words.find(length, wanted))
    first, after = words.spans(protected.shortest)
    hashes, is_exact = words.hashes(first, after), is_cut.copy()
    for text in protected.texts:
        has = among(hashes, _unpacked(text))
        for start, end in runs(words.covered(first[has], after[has]) & ~is_exact):
            stops = words.sentences
            is_cut[stops[stops <= start][-1] : stops[stops >= end][0]] = True
    return [words.said(*one) for one in runs(is_cut)]


def _whole(words: Words) -> Hashes:
    return words.hashes(np.array([0]), np.array([len(words)]))


def _packed(hashes: Hashes) -> bytes:
    return np.unique(hashes).astype("<u8").tobytes()


def _unpacked(hashes: bytes) -> Hashes:
    return np.frombuffer(hashes, "<u8")


def _sha256(part: Part) -> str:
    return hashlib.sha256(part.content).hexdigest()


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
    subject = REPLY.sub("", found.headers.get("Subject", "")).strip().casefold()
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
