"""To and from the text that is sealed with a document. Nothing here parses a file.

Each part's words are sealed once. The text that is featurised follows from them, so it cannot
differ from the text in the production.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from protocol import limits
from protocol.documents.extracted import (
    Attachment,
    Extracted,
    Member,
    Part,
    fingerprint,
    paragraphs,
    wordless,
)
from protocol.sealing import About, Document, SealedPart, Text, text_of

_HEADING = ("Subject", "From", "To", "Cc", "Bcc")
_DERIVED = ("no text", "no body")
"""The words show these kinds of notice, so the producer's word is not taken for them."""
_WHOLE = "limit", "it is too large to seal in full, so its attachments stay within the original"


def with_text(
    document: Document,
    parts: Sequence[Part],
    notices: Sequence[tuple[str, str]] = (),
    links: Sequence[str] = (),
    stands_alone: bool = False,
) -> Document:
    """The document, carrying these parts.

    If they do not fit, it has one part, with the words of all as far as there is room.
    """
    line, depth, sealed = limits.MAX_SEALED_LINE, -1, []
    for at, part in enumerate(parts):
        depth = min(part.depth, depth + 1)  # a damaged file may leave its children without it
        is_original = not at and part.content is document.content
        name, content = ("", None) if is_original else (part.name[:line], part.content)
        headers = {name: value[:line] for name, value in part.headers.items()}
        sealed.append(SealedPart(name, part.kind, content, depth, headers, part.body))
    said = [(kind, detail[:line]) for kind, detail in notices if kind not in _DERIVED]
    if len(said) > limits.MAX_SEALED_PARTS:
        said = list(dict(said).items())
    scans = sum(len(text.encode()) for _, text in (document.about or About()).ocr)
    room = limits.MAX_SEALED_BYTES - len(document.content) - scans

    def carrying(text: Text) -> Document:
        return msgspec.structs.replace(document, text=msgspec.msgpack.encode(text))

    if len((full := carrying(Text(sealed, said, list(links), stands_alone))).text) <= room:
        with suppress(ValueError):
            text_of(full)
            return full
    own = SealedPart("", document.kind, None, 0, sealed[0].headers, "")
    bare = Text([own], [*dict(said).items(), _WHOLE])
    room -= len(carrying(bare).text) + 4  # a long text's length takes four more bytes
    words = paragraphs(parts[0].body, *map(_words, parts[1:]))
    words = words[: limits.MAX_SEALED_CHARACTERS - bare.characters]
    body = words.encode()[: max(room, 0)].decode(errors="ignore")
    return carrying(Text([msgspec.structs.replace(own, body=body)], bare.notices))


def sealed_parts(document: Document) -> tuple[list[Part], Extracted]:
    """The parts of a document that carries its text, and all that extraction found in it."""
    text, about = text_of(document), document.about or About()
    parts = [
        Part(document.id, document.kind, document.content, 0, one.headers, one.body)
        if one.content is None
        else Part(one.name, one.kind, one.content, one.depth, one.headers, one.body)
        for one in text.parts
    ]
    found = _joined(parts)
    said = [one for one in text.notices if one[0] not in _DERIVED]
    return parts, replace(
        found,
        notices=said + wordless(found),
        ocr=dict(about.ocr),
        failed=list(about.failed),
        attached=parts[1:],
        links=text.links,
    )


def _words(part: Part) -> str:
    return paragraphs("\n".join(filter(None, map(part.headers.get, _HEADING))), part.body)


def _joined(parts: Sequence[Part]) -> Extracted:
    """The first of these, with the others that lie within it."""
    own, attachments, enclosed, family = parts[0], [], [], []
    starts = [at for at, one in enumerate(parts) if one.depth == own.depth + 1]
    for start, end in zip(starts, [*starts[1:], len(parts)], strict=False):
        part, within = parts[start], _joined(parts[start:end])
        document = Document(part.name[:200] or part.kind, part.content, part.kind)
        size, sha256 = len(part.content), hashlib.sha256(part.content).hexdigest()
        its = fingerprint(document, within)
        attachments.append(Attachment(part.name, part.kind, size, within.text))
        enclosed += [*within.enclosed, document]
        family += [Member(part.name, part.kind, size, sha256, part.depth, its), *within.family]
    text = paragraphs(_words(own), *(one.text for one in attachments))
    return Extracted(text, own.body, own.headers, attachments, enclosed=enclosed, family=family)
