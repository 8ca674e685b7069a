"""The requester's production, written from his saved state as often as he needs it."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from launch.hosts import status
from launch.hosts.host import Host
from launch.matter.agreement import Matter
from launch.matter.state import State
from launch.production.clawback import Clawback, clawed_back
from launch.production.earlier import sound
from launch.production.manifest import MANIFEST, Manifest, Stamps
from launch.production.numbering import families
from launch.production.writing import prepare_folder, stamps_for, write_production
from launch.reporting.summary import summary
from launch.result import Cost, Result, make_result, receipt_of
from launch.review.desk import Desk
from protocol.clients.requester import GONE, OPENED, SEALED, Requester
from protocol.errors import BadInput, NotSetUp
from protocol.features.table import TableFeaturiser
from protocol.sealing import Document
from protocol.shelf import Spool, sha256_of

COST, OUT = "cost", "out"
CLAWBACK = "clawback "

STAMPS, _WRITTEN = "stamps", "written"
EARLIER_OUT = "earlier out "
"""Before the path, in hex, of each production that a renewal has replaced."""
SUPERSEDED = "superseded"
"""After a renewal: the stamps that follow those of the production before it."""


def stamps(host: Host, prefix: str | None, start: int | None) -> Stamps:
    """What is not given stays as it was on the last run."""
    saved = (data := host.state.get(STAMPS)) and msgspec.json.decode(data, type=Stamps)
    if saved:
        prefix = saved.prefix if prefix is None else prefix
        start = saved.start if start is None else start
    chosen = stamps_for(host.matter.agreement.earlier, prefix, start)
    used = (data := host.state.get(SUPERSEDED)) and msgspec.json.decode(data, type=Stamps)
    if used and chosen.prefix == used.prefix and chosen.start < used.start:
        raise BadInput(f"before the renewal, the Bates numbers below {used.start:,} were used")
    if saved and chosen.start != saved.start and host.state.names(CLAWBACK):
        raise BadInput("a clawback names Bates numbers, so the first can no longer be changed")
    if saved and host.state.get(_WRITTEN):
        chosen = msgspec.structs.replace(chosen, date=saved.date)
    host.state.put(STAMPS, msgspec.json.encode(chosen))
    return chosen


def usual_folder(host: Host, named: Path) -> Path:
    """After a renewal, a production that was finished stays, and the new one goes beside it."""
    is_taken = host.state.get(SUPERSEDED) and (named / MANIFEST).exists()
    if not is_taken or host.state.get(OUT) == bytes(named):
        return named
    return named.with_name(f"{named.name}-{len(host.matter.agreement.renews) + 1}")


def supersede(state: State, renewal: Matter) -> Iterable[Document]:
    """Before a renewal drops them: the documents held. No Bates number will be given twice."""
    requester = _restored(state)
    if state.get(_WRITTEN) and (data := state.get(STAMPS)):
        last = msgspec.json.decode(data, type=Stamps)
        if requester.closing:
            start = _next_number(_result(state, requester, renewal), last)
        else:  # the matter was ended, so only the production knows
            start = _next_in(Path(os.fsdecode(state.get(OUT) or b"")), last)
        state.put(EARLIER_OUT + (state.get(OUT) or b"").hex(), b"")
        for name in (STAMPS, SUPERSEDED):
            state.put(name, msgspec.json.encode(Stamps(last.prefix, start)))
    return requester.documents.values()


def superseded_folders(state: State) -> list[Path]:
    """The productions from before a renewal that are still there."""
    paths = {bytes.fromhex(one) for one in state.names(EARLIER_OUT)} - {state.get(OUT)}
    return [folder for one in paths if ((folder := Path(os.fsdecode(one))) / MANIFEST).exists()]


def _next_in(production: Path, stamps: Stamps) -> int:
    try:
        found = sound(production).result
    except BadInput as error:
        raise BadInput(
            f"{error}. Put it back, so that its Bates numbers are not used again"
        ) from None
    return _next_number(found, stamps) if found else stamps.start


def _next_number(result: Result, stamps: Stamps) -> int:
    if isinstance(result.featuriser, TableFeaturiser):
        return stamps.start
    return max(
        (one.first + len(one.numbers) for one in families(result, stamps)), default=stamps.start
    )


def claim_folder(state: State, folder: Path) -> None:
    if state.get(OUT) != bytes(folder):  # else it is ours, perhaps half written
        prepare_folder(folder)
        state.put(OUT, bytes(folder))


def deliver(host: Host, folder: Path, chosen: Stamps) -> None:
    state = host.state
    clawbacks = _clawbacks(state)
    wanted = msgspec.msgpack.encode([bytes(folder), chosen, len(clawbacks)])
    can_write = state.get(COST) and not state.get(status.ENDED)
    if _is_whole(folder) and (state.get(_WRITTEN) == wanted or not can_write):
        return
    if not can_write:
        raise BadInput(
            f"{folder}: the production is not there, and no copy is kept to write it from"
        )
    state.forget(status.SUMMARY)
    result = _result(state, _restored(state), host.matter)
    try:
        write_production(result, folder, bates=chosen, key=host.identity.key, clawbacks=clawbacks)
    except BadInput as error:
        raise NotSetUp(
            f"{error}. The matter has ended and nothing is lost. Mend that, or name another --out, "
            "and run this again: it needs nobody else"
        ) from None
    with state.transaction():
        state.put(_WRITTEN, wanted)
        note_summary(state, result, folder)


def note_summary(state: State, result: Result, folder: Path) -> None:
    """What the requester's command and review page say from now on."""
    said = f"{summary(result)}\nThe production is in {folder}"
    state.put(status.SUMMARY, said.encode(errors="replace"))
    state.forget(status.STANDING)


def forget_document(host: Host, clawback: Clawback) -> None:
    """From his state and his review page. The clawback stays, for any later writing."""
    state, sha256 = host.state, clawback.request.sha256
    held, desk = _restored(state).documents, Desk(state)
    with state.transaction():
        for row in [row for row, one in held.entries.items() if sha256_of(one).hex() == sha256]:
            desk.discard(held[row].content)
            state.put(f"{GONE}{row}", held[row].id.encode())
            state.forget(f"{SEALED}{row}", f"{OPENED}{row}")
        if not any(name.endswith(sha256) for name in state.names(CLAWBACK)):
            name = f"{CLAWBACK}{len(state.names(CLAWBACK)):06} {sha256}"
            state.put(name, msgspec.json.encode(clawback))


def _restored(state: State) -> Requester:
    return Requester(lambda documents: [], spool=Spool(state.path.parent), store=state)


def _clawbacks(state: State) -> list[Clawback]:
    saved = (state.get(CLAWBACK + name) or b"" for name in state.names(CLAWBACK))
    return [msgspec.json.decode(one, type=Clawback) for one in saved]


def _result(state: State, requester: Requester, matter: Matter) -> Result:
    cost = msgspec.json.decode(state.get(COST) or b"", type=Cost).among(matter.committee)
    return make_result(clawed_back(receipt_of(requester, matter), _clawbacks(state)), {}, cost, [])


def _is_whole(folder: Path) -> bool:
    try:
        listed = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError):
        return False
    return all((folder / name).exists() for name in listed.files)
