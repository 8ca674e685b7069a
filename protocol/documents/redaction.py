"""A claim of privilege, and what is left of a document that it covers only in part.

No file is ever edited, since an edited one can keep what was cut. Whatever holds a claimed passage
or attachment is replaced by its text, without those.
"""

import hashlib
import re
import unicodedata
from functools import cache
from typing import Annotated

import msgspec
import numpy as np

from protocol.documents.extracted import Part
from protocol.documents.parts import file_name, own_text, read_parts
from protocol.documents.version2.family import bundle
from protocol.errors import BadInput
from protocol.limits import MAX_DOCUMENT_BYTES, MAX_ID_CHARACTERS
from protocol.sealing import About, Document
from protocol.tables.messages import quoted

REDACTED = "[REDACTED]"
PLACEHOLDER = b"This attachment is withheld as privileged. See the privilege log.\n"

_Text = Annotated[str, msgspec.Meta(max_length=10_000)]
_Texts = Annotated[tuple[_Text, ...], msgspec.Meta(max_length=1000)]


class PrivilegeClaim(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """With no passage and no attachment, it covers the whole document."""

    basis: _Text = ""
    description: _Text = ""
    """These two go into the log, which the requester reads."""
    passages: _Texts = ()
    """Each is cut wherever it occurs, whatever its case, its line breaks and its typography."""
    attachments: _Texts = ()
    """The SHA-256 of each, in hex."""

    @property
    def is_partial(self) -> bool:
        return bool(self.passages or self.attachments)

    def redacted(self, text: str) -> str:
        return _Cuts(self.passages).apply(text)


def substitute(document: Document, claim: PrivilegeClaim) -> Document | None:
    """None if the claim covers it all. BadInput if the claim names what is not in it."""
    if not claim.is_partial or document.kind == "row":
        return None
    parts, cuts = read_parts(document)[0], _Cuts(claim.passages)
    hashes = [hashlib.sha256(part.content).hexdigest() for part in parts]
    if set(claim.attachments) - set(hashes[1:]):
        raise BadInput("an attachment that is to be withheld is not in the document")
    cuts.require_all_in([text for part in parts for text in _texts(part)])
    withheld = [at > 0 and one in claim.attachments for at, one in enumerate(hashes)]

    files, kept, at = [], set[str](), 0
    while at < len(parts):
        part = parts[at]
        end = next((n for n in range(at + 1, len(parts)) if parts[n].depth <= part.depth), None)
        within = slice(at, end := end or len(parts))
        if withheld[at]:
            files.append((f"withheld attachment {at}.txt", PLACEHOLDER))
        elif at and not any(withheld[within]) and not any(map(cuts.touch, parts[within])):
            files.append((f"{at}/{file_name(part)}", part.content))
            kept.update(hashes[within])
        elif not at and document.kind == "family" and _stands_alone(part) and not cuts.touch(part):
            files.append((f"0/{file_name(part)}", part.content))
            kept.add(hashes[0])
            end = 1
        else:
            files.append(_as_text(at, part, cuts))
            end = at + 1  # its attachments follow it, each by itself
        at = end
    said = document.about or About()
    about = About(
        tuple(map(cuts.apply, said.custodians)),
        cuts.apply(said.folder),
        ocr=tuple(pair for pair in said.ocr if pair[0] in kept),
        failed=tuple(one for one in said.failed if one in kept),
    )
    content = bundle(files)
    if len(content) + len(msgspec.msgpack.encode(about)) > MAX_DOCUMENT_BYTES:
        raise BadInput("what would be left of the document is too large to deliver")
    return Document(cuts.apply(document.id)[:MAX_ID_CHARACTERS], content, "family", about)


def _stands_alone(parent: Part) -> bool:
    """In a load file's family, the attachments are other files, and the parent may hold none."""
    return len(read_parts(Document("parent", parent.content, parent.kind, About()))[0]) == 1


def _as_text(at: int, part: Part, cuts: "_Cuts") -> tuple[str, bytes]:
    name = f"{at}/{file_name(part._replace(name=cuts.apply(part.name)))}"
    headers = {header: cuts.apply(value) for header, value in part.headers.items()}
    if headers:
        name, headers["Content-Type"] = name.removesuffix(".eml"), "text/plain; charset=utf-8"
    text = own_text(part._replace(headers=headers, body=cuts.apply(part.body)))
    return name.removesuffix(".txt") + (".eml" if headers else ".txt"), text.encode()


def _texts(part: Part) -> list[str]:
    return [part.name, part.body, *part.headers.values()]


class _Cuts:
    def __init__(self, passages: tuple[str, ...]) -> None:
        # A quoted reply breaks the same words over other lines, behind ">". A page hyphenates them.
        self._patterns = {
            passage: re.compile(
                r"[\s>-]*".join(r"(?:-[\s>]*)?".join(map(re.escape, one)) for one in words)
            )
            for passage in passages
            if (words := re.findall(r"[^\s>-]+", _folded(passage)[0]))
        }
        self._bytes = [
            one.encode(codec) for one in self._patterns for codec in ("utf-8", "utf-16-le")
        ]
        self._passages = passages

    def require_all_in(self, texts: list[str]) -> None:
        """A slip in one would leave the passage readable."""
        texts = [_folded(text)[0] for text in texts]
        for passage in self._passages:
            if not ((pattern := self._patterns.get(passage)) and any(map(pattern.search, texts))):
                raise BadInput(f"the passage {quoted(passage)} is not in the document")

    def touch(self, part: Part) -> bool:
        return any(one in part.content for one in self._bytes) or any(
            self.apply(text) != text for text in _texts(part)
        )

    def apply(self, text: str) -> str:
        """Passages may overlap, so all are found before any is cut."""
        if not self._patterns:
            return text
        (plain, places), is_cut = _folded(text), np.zeros(len(text) + 2, bool)
        for pattern in self._patterns.values():
            for found in pattern.finditer(plain):
                is_cut[places[found.start()] + 1 : places[found.end() - 1] + 2] = True
        edges = [0, *np.flatnonzero(np.diff(is_cut)).tolist(), len(text)]
        return REDACTED.join(
            text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)
        )


def _folded(text: str) -> tuple[str, np.ndarray]:
    """Without case, ligatures, curly quotes and the like; and where each character came from."""
    pieces = list(map(_plain, text))
    return "".join(pieces), np.repeat(np.arange(len(text)), list(map(len, pieces)))


@cache
def _plain(character: str) -> str:
    if character in "'\"`´‘’‚‛“”„‟«»′″":
        return "'"
    kinds = {"Cf": "", "Pd": "-"}
    return kinds.get(
        unicodedata.category(character), unicodedata.normalize("NFKD", character).casefold()
    )
