"""Which words of a claimed document are its own, and which are boilerplate or merely quoted.

The evidence is a *witness*: a document of another thread that has the same words unquoted.
However often advice is quoted, forwarded or attached, it gains no witness.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from protocol.documents.cache import Reading
from protocol.documents.copies import NEAR
from protocol.documents.extracted import Part
from protocol.documents.parts import sent_at
from protocol.documents.privilege.wording import (
    PHRASE,
    SENTENCE,
    Hashes,
    Mask,
    Places,
    Wording,
    among,
    runs,
)

REPLY = re.compile(r"^(\s*(re|fwd?|aw|wg|tr|sv|rv|回复|转发)\s*(\[\d+\])?\s*[:：])+", re.I)

_MANY = 3
"""So many witnesses make words common."""
_MOST_WITNESSES = 8
"""The most witnesses that are read for one phrase."""
_IN_FULL, _WORDS_IN_FULL = 1000, 2000
"""So many documents have every span indexed, within so many words of their start."""
_SAMPLED = 8
"""Of all other text, one phrase in so many is indexed."""
_PLACE = np.uint64((1 << 26) - 1)
"""A key of the index is a hash, with the document's position in place of these bits."""
_LOGO_BYTES = 100_000

_FROM = r"(?:From|Von|De|Da|Van|От|发件人|差出人) ?[:：]"
_SUBJECT = r"(?:Subject|Betreff|Objet|Asunto|Oggetto|Onderwerp|Тема|主题|件名) ?[:：]"
_WROTE = (
    r"\b(?:On|Am|Le|El) [^\n]{0,40}?(?:\d:\d\d|\d{4})[^\n]{0,120}?(?:\n[^\n]{0,80}?)?"
    r"\b(?:wrote|écrit|escribió|schrieb[^\n:]{0,80}) ?:"
)
_RULE = r"--+ ?(?:Original [Mm]essage|Forwarded (?:by|[Mm]essage))|[Bb]egin forwarded \w+"
_LIST = rf"\b(?:{_FROM}|To:)(?:(?!\n[ >]*\n)[\s\S]){{0,5000}}?\b{_SUBJECT}"
_HISTORY = re.compile(rf"{_RULE}|{_LIST}|{_WROTE}(?!\s*>)")
_BEHIND = re.compile(r"^[ \t]*[>|].*", re.M)
_HEADING = re.compile(
    rf"--+ ?Forwarded by .{{0,120}}?--+|{_RULE}|{_LIST}|{_WROTE}"
    r"|(?m:^[^\n.!?]{0,60}\b(?:wrote|writes):(?=\s*>))"
    r"|(?:\b[A-Z][\w.@/-]* ){0,4}(?:on )?\d\d/\d\d/\d{2,4} \d\d:\d\d(?::\d\d)? [AP]M"
)
_ADDRESS = re.compile(r"(?<![\w./+-])[\w./+-]{1,100}@[\w.-]+|\b(?:https?://|www\.)[\w.-]+")
_DISCLAIMER = re.compile(
    r"intended\s+(?:recipient|only|solely|for\s+the)|(?:sole|exclusive)\s+use\s+of|unsubscribe"
    r"|received\s+this\s+\S+\s+in\s+error|(?:notify|contact)\s+the\s+sender|confidentiality\s+not"
    r"|this\s+(?:e-?mail|message|communication)\b[^.]{0,80}(?:confidential|privileged|property)"
    r"|privileged\s+(?:and|&)\s+confidential|attorney.client\s+(?:privilege|communication)"
    r"|irrtümlich\s+erhalten|richtige\s+Adressat|par\s+erreur|por\s+error|per\s+errore",
    re.I,
)
_SIGNATURE = re.compile(
    r"^[> ]*(?:-- ?|_{5,}|(?:\w+ )?(?:regards|wishes|sincerely|thanks|cheers|Grüßen?),?)$"
    r"|\d{3}\)?[ ./-]+\d{3,4}[ .-]\d{4}|\+\d[\d ()-]{7}|\b(?:tel|phone|fax)\b|sent from my|\w@\w",
    re.I | re.M,
)
_LINE, _PARAGRAPH = re.compile(r"\n"), re.compile(r"\n[ \t>]*\n")
_COURTESIES = """about above additional advance after again also anything apologize appreciate
    attached available back been before below best call cause caused comment comments concern
    concerns contact convenience cooperation copy could dear discuss document does else email feel
    file find following forward free from further give good great have hear hearing hello help here
    hesitate hope inconvenience information just kind know like look looking mail many message more
    morning much need next other please possible problem problems question questions regarding
    regards review send sent should sincerely some soon take thank thanks that them there these they
    think this thoughts time today tomorrow very want week well were what when which will with would
    your all and any are but can for get has its let may not our out see the use was you"""
_SMALL_PRINT = """addressed addressee attachment attachments communication computer confidential
    contain contains copies copying copyright delete disclosure dissemination distribution entity
    error hereby immediately individual intended legally material notified notify only original
    person privileged prohibited received recipient reply reserved rights sender strictly
    transmission transmitted unauthorized"""
_STOCK = frozenset([*_COURTESIES.split(), *_SMALL_PRINT.split()])
_WORD = re.compile(r"[^\W_]+")
_NAME, _FIGURE, _PROSE, _SAYS_LITTLE = range(4)
_CARD = re.compile(r"(?:\.vcf|\.p7s|^ATT\d+\.\w+|^signature\.asc)$", re.I)


class Origin(NamedTuple):
    """Where words were written. What is not known is 0, or for a time NaN."""

    thread: int
    sender: int
    time: float


class _Witness(NamedTuple):
    origin: Origin
    is_body: bool
    has: Mask
    """Of the spans that were asked about."""


def origin_of(reading: Reading) -> Origin:
    """A document's thread, sender and time, as numbers that compare within one process."""
    headers, when = reading.found.headers, sent_at(reading.found.headers)
    subject = REPLY.sub("", headers.get("Subject", "")).strip().casefold()
    time = when.timestamp() if when and 1970 < when.year < 9999 else math.nan
    return Origin(hash(subject or reading.fingerprints[0]), hash(headers.get("From", "")), time)


class Boilerplate:
    """An index of the unquoted words of a collection. Making it reads every document."""

    def __init__(self, readings: Sequence[Reading]) -> None:
        self._readings, self._origins = readings, list[Origin]()
        self._spans = lru_cache(_IN_FULL)(self._read)
        keys, step = [np.zeros(0, np.uint64)], math.ceil(len(readings) / _IN_FULL)
        for position, reading in enumerate(readings):
            self._origins.append(origin_of(reading))
            words = Wording("\n".join(text for _, text in _unquoted(reading)))
            hashes = words.hashes(*words.phrases(0, len(words)))
            found = [hashes[(hashes >> np.uint64(32)) % np.uint64(_SAMPLED) == 0]]
            found.append(_of_files(reading.fingerprints[1:]))
            if position % step == 0:
                first, after = words.spans(1)
                found.append(words.hashes(first, after)[first < _WORDS_IN_FULL])
            keys.append(np.concatenate(found) & ~_PLACE | np.uint64(position))
        self._keys = np.concatenate(keys)
        self._keys.sort()
        self._times = np.array([origin.time for origin in self._origins])

    def own(self, words: Wording, origin: Origin, *, is_file: bool) -> tuple[Mask, Mask]:
        """The words that are no boilerplate, and those of them that are merely quoted.

        Words are merely quoted if they are set as a quotation, and an earlier message wrote them.
        """
        is_heading = words.matching(_HEADING)
        phrases = [words.phrases(*span) for span in runs(~is_heading)]
        if not phrases:
            return ~is_heading, ~is_heading
        first, after = map(np.concatenate, zip(*phrases, strict=True))
        heard = self._witnesses(words.hashes(first, after), origin)
        wrote = np.zeros(len(first), bool)
        for witness in heard:
            wrote |= witness.has & (witness.is_body and witness.origin.time < origin.time)
        others = [
            witness
            for witness in heard
            # Another draft of a file is no witness, nor whatever has all of a text.
            if witness.origin.thread != origin.thread
            and not (is_file and witness.has.mean() >= NEAR)
            and not (witness.has.all() and not _DISCLAIMER.search(words.text))
        ]

        def seen(witnesses: Sequence[_Witness], times: int) -> Mask:
            """The words that are witnessed in so many threads."""
            found = _threads(witnesses, len(first)) >= times
            return words.covered(first[found], after[found])

        earlier = [witness for witness in others if witness.origin.time < origin.time]
        own = ~(is_heading | seen(earlier, _MANY))
        anywhere, common = seen(others, 1), seen(others, _MANY)
        senders = Counter(witness.origin.sender for witness in others)
        # A signature is a habit: its sender, or several others, wrote it in several threads.
        habits = {
            sender: seen([witness for witness in others if witness.origin.sender == sender], 2)
            for sender, count in senders.items()
            if count > 1
        }
        habitual = common & (habits.get(origin.sender, False) | (sum(habits.values()) > 1))
        habitual |= common & seen(earlier, 1)
        own &= ~_disclaimers(words, anywhere)
        is_quoted = _quoted(words)
        for message in [*runs(~is_heading & is_quoted), *runs(~is_heading & ~is_quoted)]:
            own[_signature(words, message, own, anywhere, habitual) : message[1]] = False
        if is_file:  # a letterhead, a footer or a standard clause
            own &= ~(common & seen([witness for witness in others if not witness.is_body], _MANY))
        return own, own & is_quoted & words.covered(first[wrote], after[wrote])

    def telling(self, words: Wording, own: Mask, origin: Origin) -> Hashes:
        """The phrases and short sentences of these words that would not recur by chance."""
        own = own & ~words.matching(_ADDRESS)
        spans = [(np.zeros(0, np.intp),) * 2]
        for start, end in runs(own):
            spans.append(words.phrases(start, end))
            low, high = np.searchsorted(words.sentences, [start, end + 1])
            first, after = words.sentences[low:high][:-1], words.sentences[low:high][1:]
            size = words.offsets[after] - words.offsets[first]
            is_short = (size >= SENTENCE) & (size < PHRASE)
            spans.append((first[is_short], after[is_short]))
        first, after = map(np.concatenate, zip(*spans, strict=True))
        hashes, (names, figures, prose) = words.hashes(first, after), _counts(words, first, after)
        is_short = words.offsets[after] - words.offsets[first] < PHRASE
        is_name = (prose == 0) & (names > 1)
        keep = (names + figures + prose > 0) & ~(is_short & is_name)
        is_doubtful = keep & (is_short | is_name | (names + figures + prose < _MANY))
        keep[is_doubtful] = ~self.are_common(hashes[is_doubtful], origin)
        return hashes[keep]

    def are_common(self, hashes: Hashes, origin: Origin) -> Mask:
        """Whether each span has many witnesses that are not known to have come later."""
        witnesses = [
            witness
            for witness in self._witnesses(hashes, origin)
            if witness.origin.thread != origin.thread and not witness.origin.time > origin.time
        ]
        return _threads(witnesses, len(hashes)) >= _MANY

    def is_logo(self, part: Part, fingerprint: bytes, origin: Origin) -> bool:
        """Whether it is a logo or a visiting card: a small file that comes with many threads."""
        is_picture = part.kind in ("png", "gif", "jpeg", "bmp") and len(part.body) < 2 * PHRASE
        if len(part.content) > _LOGO_BYTES or not (is_picture or _CARD.search(part.name)):
            return False
        carriers = self._candidates(_of_files([fingerprint]), origin)
        threads = {self._origins[position].thread for position in carriers}
        return len(threads - {origin.thread}) >= _MANY

    def _candidates(self, hashes: Hashes, origin: Origin) -> set[int]:
        """For each hash the earliest documents of several threads, and some by the same sender."""
        low = np.searchsorted(self._keys, hashes & ~_PLACE)
        high = np.searchsorted(self._keys, hashes | _PLACE, "right")
        found, met = set[int](), set[bytes]()
        for start, end in zip(low[low < high].tolist(), high[low < high].tolist(), strict=True):
            places = (self._keys[start:end] & _PLACE).astype(np.intp)
            if (key := places.tobytes()) in met:
                continue
            met.add(key)
            earliest = places[np.argsort(self._times[places], kind="stable")[:1000]].tolist()
            senders = [
                position for position in earliest if self._origins[position].sender == origin.sender
            ]
            for some in (earliest, senders):
                threads: dict[int, int] = {}
                for position in some:
                    threads.setdefault(self._origins[position].thread, position)
                    if len(threads) == _MOST_WITNESSES:
                        break
                found.update(threads.values())
        return found

    def _witnesses(self, hashes: Hashes, origin: Origin) -> list[_Witness]:
        heard = []
        for position in self._candidates(hashes, origin):
            theirs = self._origins[position]
            for name, known in self._spans(position):
                if (has := among(hashes, known)).any():
                    # A file is one witness, however many messages attach it.
                    is_apart = name and theirs.thread != origin.thread
                    source = theirs._replace(thread=name) if is_apart else theirs
                    heard.append(_Witness(source, not name, has))
        return heard

    def _read(self, position: int) -> list[tuple[int, Hashes]]:
        texts = [(name, Wording(text)) for name, text in _unquoted(self._readings[position])]
        return [(name, np.sort(words.hashes(*words.spans(1)))) for name, words in texts]


def _unquoted(reading: Reading) -> Iterator[tuple[int, str]]:
    """Its subject and body, as 0, and then each attachment, as a number that copies share."""
    found = reading.found
    subject = found.headers.get("Subject", "")
    history = _HISTORY.search(found.body)
    body = _BEHIND.sub("", found.body[: history.start() if history else None])
    yield 0, body if REPLY.match(subject) else f"{subject}\n\n{body}"
    for attachment in found.attachments:
        if attachment.kind != "message":
            yield hash(attachment.text) or 1, attachment.text


def _quoted(words: Wording) -> Mask:
    history = _HISTORY.search(words.text)
    is_quoted = words.matching(_BEHIND)
    return is_quoted | (words.starts >= history.start()) if history else is_quoted


def is_stock(words: Wording) -> bool:
    """Whether it is one word, or only such words as "please see attached"."""
    return len(words) < 2 or not _counts(words, np.array([0]), np.array([len(words)])).any()


def _counts(words: Wording, first: Places, after: Places) -> Places:
    """How many names, figures and other words each span has, besides those that say little."""
    text, kinds = words.text, [_SAYS_LITTLE]
    for start in words.starts.tolist():
        found = _WORD.match(text, start, start + PHRASE)
        kinds.append(_kind_of_word(found[0] if found else text[start]))
    sums = np.equal.outer([_NAME, _FIGURE, _PROSE], kinds).cumsum(axis=1)
    return sums[:, after] - sums[:, first]


@lru_cache(1 << 16)
def _kind_of_word(word: str) -> int:
    if word.isdigit():
        return _FIGURE
    if word.lower() in _STOCK or (word.isascii() and len(word) < 3):
        return _SAYS_LITTLE
    return _NAME if word.istitle() else _PROSE


def _threads(witnesses: Sequence[_Witness], size: int) -> Places:
    """In how many threads each span was witnessed."""
    threads: dict[int, Mask] = {}
    for witness in witnesses:
        threads[witness.origin.thread] = witness.has | threads.get(witness.origin.thread, False)
    return np.sum([np.zeros(size, np.intp), *threads.values()], axis=0)


def _disclaimers(words: Wording, witnessed: Mask) -> Mask:
    """Witnessed words, from a sentence that sounds like a disclaimer to the paragraph's end."""
    found, cues = np.zeros(len(words), bool), words.matching(_DISCLAIMER) & witnessed
    paragraphs = words.following(_PARAGRAPH)
    for start, end in runs(witnessed) if cues.any() else ():
        for first, after in pairwise(
            [start, *paragraphs[(paragraphs > start) & (paragraphs < end)], end]
        ):
            if len(cued := np.flatnonzero(cues[first:after])):
                sentence = words.sentences[words.sentences <= first + cued[0]][-1]
                found[max(sentence, first) : after] = True
    return found


def _signature(
    words: Wording, message: tuple[int, int], own: Mask, witnessed: Mask, habitual: Mask
) -> int:
    """Where a message's closing lines begin: its sender's habit, or else they look the part."""
    start, end = message

    def closing(is_shared: Mask) -> int:
        others = np.flatnonzero(own[start:end] & ~is_shared[start:end]) + start
        others = others[words.offsets[others] < words.offsets[end] - SENTENCE]
        return int(others[-1]) + 1 if len(others) else start

    found, has_lines = end, "\n" in words.text
    lines = words.following(_LINE) if has_lines else np.arange(len(words) + 1)
    if start < (first := closing(habitual)) < end and habitual[first:end].any():
        found = min(int(lines[lines >= first][0]), end)
    first = closing(witnessed)
    blocks = words.following(_PARAGRAPH) if has_lines else words.sentences
    for cue in _SIGNATURE.finditer(words.text):
        cued = int(np.searchsorted(words.starts, cue.start()))
        if first <= cued < end and witnessed[cued] and words.letters(cued, end) < 20 * PHRASE:
            block = max(int(blocks[blocks <= cued][-1]), first)
            # A block of short lines, and not a paragraph of advice that gives a number.
            longest = np.diff(words.offsets[[block, *lines[(lines > block) & (lines < end)], end]])
            is_prose = has_lines and longest[:3].max() > 1.3 * PHRASE
            return min(found, cued if is_prose or block == start else block)
    return found


def _of_files(fingerprints: Sequence[bytes]) -> Hashes:
    return np.frombuffer(b"".join(key[:8] for key in fingerprints), "<u8")
