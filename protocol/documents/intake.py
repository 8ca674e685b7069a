"""From what was collected to what is deposited: custodians, families, duplicates and scope."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from protocol.documents.collection import Collection
from protocol.documents.extracted import READ_IN_FULL
from protocol.documents.extraction import extract_deposited, file_suffix
from protocol.documents.gathering import UNOPENED, Notice, placeholder
from protocol.documents.marks import Protected
from protocol.documents.readings import Kept, Lazy, kept, read_once, sent_at
from protocol.documents.scope import LeftOut, Scope
from protocol.documents.version2.family import bundle, unbundled
from protocol.errors import BadInput
from protocol.limits import MAX_DOCUMENT_BYTES, MAX_ID_CHARACTERS
from protocol.sealing import OVERSIZED, About, Document
from protocol.shelf import Entry, Spool, changed, entries_of, has_text, loaded, shelved, spools_of
from protocol.tables.messages import listed, quoted

CONFLICT = "duplicates with different labels"

Labels = NDArray[np.int8]


@dataclass(frozen=True)
class DealtWith:
    """What earlier matters have settled."""

    matters: Set[str] = frozenset()
    done: Set[bytes] = frozenset()
    """The `lasting_identity` of each document that is not to be shown again."""
    privileged: Set[Protected] = frozenset()
    """Whatever holds one of these is marked."""


def joined(sources: Sequence[tuple[str, Collection]]) -> Collection:
    """Each is a custodian's name, or "", and a source. With several, ids begin with that name."""
    if sources[1:] and any(one.table for _, one in sources):
        raise BadInput("a table of documents must be the only source; give it a Custodian column")
    counts = Counter(name for name, _ in sources)
    entries, notices = list[Entry](), list[Notice]()
    for name, source in sources:
        prefix = (
            "/".join([name, *[Path(source.name).name] * (counts[name] > 1), ""])
            if sources[1:]
            else ""
        )
        for one in entries_of(source.documents):
            about = one.about
            if name and not (about and about.custodians):
                about = msgspec.structs.replace(about or About(), custodians=(name,))
            entries.append(changed(one, (prefix + one.id)[-MAX_ID_CHARACTERS:], about))
        notices += [
            one._replace(id=(prefix + one.id)[-MAX_ID_CHARACTERS:]) for one in source.notices
        ]
    if len({one.id for one in entries}) < len(entries):
        raise BadInput("two sources have the same custodian and the same name; rename one")
    parts = [one for _, one in sources]
    return replace(
        parts[0],
        name=", ".join(one.name for one in parts),
        documents=shelved(entries, spools_of(*(one.documents for one in parts))),
        texts=_chained([one.texts for one in parts]),
        readings=_chained([one.readings for one in parts]),
        notices=notices,
        folders=[*chain(*(one.folders for one in parts))],
        identities=[*chain(*(one.identities for one in parts))],
    )


def _chained(parts: list[Sequence]) -> Sequence:
    starts = [0, *accumulate(map(len, parts))]

    def item(at: int) -> object:
        part = int(np.searchsorted(starts, at, "right")) - 1
        return parts[part][at - starts[part]]

    return Lazy(starts[-1], item) if parts[1:] else parts[0]


@dataclass(frozen=True)
class Intake:
    collection: Collection
    """A set of duplicates, or a load file's family, is one document of it."""
    groups: list[list[int]]
    """What each stands for, by position in what was collected."""
    collected: Collection
    left_out: LeftOut

    def labels(self, given: Labels) -> Labels:
        """A yes to any member is a yes to all. A family needs a no to each, to be a no."""
        is_family = bool(self.collected.families)
        merged = []
        for group in self.groups:
            its = given[group].tolist() if group[1:] else [given[group[0]]]
            merged.append(min(its) if is_family and 1 not in its else max(its))
        return np.array(merged, np.int8)

    def conflicts(self, given: Labels) -> list[Notice]:
        if self.collected.families:  # their members do differ
            return []
        ids, notices = [one.id for one in entries_of(self.collected.documents)], []
        for group in self.groups:
            if group[1:] and {0, 1} <= set(given[group].tolist()):
                yes, no = (listed([ids[at] for at in group if given[at] == one]) for one in (1, 0))
                detail = f"{yes} say responsive and {no} not, so it counts as responsive"
                notices.append(Notice(ids[group[0]], CONFLICT, detail))
        return notices


def take_in(
    collected: Collection,
    scope: Scope | None = None,
    merge: bool = True,
    done: Set[bytes] = frozenset(),
) -> Intake:
    """Without `merge`, each document stands for itself. Those `done` have a `lasting_identity`."""
    entries, grouped = entries_of(collected.documents), defaultdict[object, list[int]](list)
    keys: Iterable[object] = (collected.families or collected.identities) if merge else ()
    unopened = {one.id for one in collected.notices if one.kind == UNOPENED}
    # Each of these stands for content that nobody has read, so it is like no other document.
    unread = {at for at, one in enumerate(entries) if one.kind == OVERSIZED or one.id in unopened}
    for at, key in enumerate(keys or range(len(entries))):
        grouped[(at,) if at in unread else key].append(at)
    _require_custodians(scope, entries)
    spool, left_out = Spool(), Counter[str]()
    groups, chosen, families = list[list[int]](), [], dict[int, Kept]()
    said = defaultdict[str, list[Notice]](list)
    for notice in collected.notices:
        said[notice.id].append(notice)
    notices: list[Notice] = []
    for group in grouped.values():
        members = [entries[at] for at in group]
        is_family = bool(group[1:] and collected.families)
        entry, reading = _read_family(members, spool) if is_family else (_one_of(members), None)
        its = [notice for one in members for notice in said.pop(one.id, ())]
        if scope and (
            part := _left_out_by(scope, entry, reading or collected.readings[group[0]], its)
        ):
            left_out[part] += 1
            continue
        is_new = not done or group[0] in unread
        if not is_new and lasting_identity(entry, reading or collected.readings[group[0]]) in done:
            left_out["earlier"] += 1
            continue
        if reading:
            families[len(groups)] = reading
            own = [one for one in its if one.kind in ("skipped", "limit")]
            its = [*own, *(Notice(entry.id, *one) for one in reading.found.notices)]
        notices += dict.fromkeys(one._replace(id=entry.id) for one in its)
        groups.append(group)
        chosen.append(entry)
    if not groups:
        raise BadInput(
            f"no document is left: {left_out['earlier']:,} were dealt with in an earlier matter, "
            f"and the scope leaves out {LeftOut(**left_out)}"
        )

    def reading_at(at: int) -> Kept:
        return families.get(at) or collected.readings[groups[at][0]]

    def text_at(at: int) -> str:
        return families[at].found.text if at in families else collected.texts[groups[at][0]]

    collection = Collection(
        collected.name,
        shelved(chosen, [spool, *spools_of(collected.documents)]),
        Lazy(len(groups), text_at),
        [*chain(*said.values()), *notices],
        readings=Lazy(len(groups), reading_at),
    )
    return Intake(collection, groups, collected, LeftOut(**left_out))


def lasting_identity(entry: Entry, reading: Kept) -> bytes:
    """Equal for one document in two matters. Two records with one text are two documents."""
    return reading.identity + entry.id.encode() * (entry.kind == "fields")


def _about(members: list[Entry]) -> About:
    abouts = [one.about or About() for one in members]
    return msgspec.structs.replace(
        abouts[0],
        custodians=tuple(dict.fromkeys(name for one in abouts for name in one.custodians)),
    )


def _one_of(copies: list[Entry]) -> Entry:
    if not copies[1:]:
        return copies[0]
    about = msgspec.structs.replace(_about(copies), duplicates=tuple(one.id for one in copies[1:]))
    return changed(copies[0], copies[0].id, about)


def _read_family(members: list[Entry], spool: Spool) -> tuple[Entry, Kept]:
    family = _family(members)
    reading, text = read_once(family) if has_text(members[0]) else (kept(family), b"")
    return spool.keep(msgspec.structs.replace(family, text=text)), reading


def _family(members: list[Entry]) -> Document:
    files = []
    for one in map(loaded, members):
        name = one.id.replace("/", "_")
        if one.kind == "family":
            files += [(f"{name} {inner}", content) for inner, content in unbundled(one.content)]
        elif one.kind == "fields":
            files.append((f"{name}.txt", extract_deposited(one).text.encode()))
        else:
            files.append((name + file_suffix(one.kind), one.content))
    abouts = [one.about for one in members if one.about]
    about = msgspec.structs.replace(
        _about(members),
        ocr=tuple(chain(*(one.ocr for one in abouts))),
        failed=tuple(chain(*(one.failed for one in abouts))),
    )
    if len(content := bundle(files)) > MAX_DOCUMENT_BYTES:
        return placeholder(members[0].id, len(content), "family", b"")
    return Document(members[0].id, content, "family", about)


def _left_out_by(scope: Scope, entry: Entry, reading: Kept, notices: list[Notice]) -> str | None:
    found, when = reading.found, sent_at(reading.found)
    is_whole = all(kind in READ_IN_FULL for kind, _ in found.notices)
    is_whole &= not any(one.kind in ("skipped", "limit") for one in notices)
    custodians = entry.about.custodians if entry.about else ()
    if any(one.kind == UNOPENED for one in notices):  # it may hold any date and any word
        return scope.leaves_out(custodians, None, None)
    return scope.leaves_out(custodians, when and when.date(), found.text if is_whole else None)


def _require_custodians(scope: Scope | None, entries: list[Entry]) -> None:
    """A misspelt name would leave that person's documents out."""
    known = dict.fromkeys(name for one in entries if one.about for name in one.about.custodians)
    for name in scope.custodians if scope else ():
        if name.casefold() not in map(str.casefold, known):
            have = f"they are {listed(known, 10)}" if known else "name each source as NAME=PATH"
            raise BadInput(f"no source has the agreed custodian {quoted(name)}; {have}")
