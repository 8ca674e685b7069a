"""The requester's production, written from his saved state as often as he needs it."""

from pathlib import Path

import msgspec

from launch.hosts import status
from launch.hosts.host import Host
from launch.matter.state import State
from launch.production.clawback import Clawback, clawed_back
from launch.production.manifest import MANIFEST, Manifest, Stamps
from launch.production.writing import prepare_folder, stamps_for, write_production
from launch.reporting.summary import summary
from launch.result import Cost, make_result, receipt_of
from launch.review.desk import Desk
from protocol.clients.requester import GONE, OPENED, SEALED, Requester
from protocol.errors import BadInput, NotSetUp
from protocol.shelf import Spool, sha256_of

COST, OUT = "cost", "out"
CLAWBACK = "clawback "

_STAMPS, _WRITTEN = "stamps", "written"


def stamps(host: Host, prefix: str | None, start: int | None) -> Stamps:
    """What is not given stays as it was on the last run."""
    saved = (data := host.state.get(_STAMPS)) and msgspec.json.decode(data, type=Stamps)
    if saved:
        prefix = saved.prefix if prefix is None else prefix
        start = saved.start if start is None else start
    chosen = stamps_for(host.matter.agreement.earlier, prefix, start)
    if saved and chosen.start != saved.start and host.state.names(CLAWBACK):
        raise BadInput("a clawback names Bates numbers, so the first can no longer be changed")
    if saved and host.state.get(_WRITTEN):
        chosen = msgspec.structs.replace(chosen, date=saved.date)
    host.state.put(_STAMPS, msgspec.json.encode(chosen))
    return chosen


def claim_folder(state: State, folder: Path) -> None:
    if state.get(OUT) != bytes(folder):  # else it is ours, perhaps half written
        prepare_folder(folder)
        state.put(OUT, bytes(folder))


def deliver(host: Host, folder: Path, chosen: Stamps) -> None:
    state = host.state
    clawbacks = [state.get(CLAWBACK + name) or b"" for name in state.names(CLAWBACK)]
    wanted = msgspec.msgpack.encode([bytes(folder), chosen, len(clawbacks)])
    can_write = state.get(COST) and not state.get(status.ENDED)
    if _is_whole(folder) and (state.get(_WRITTEN) == wanted or not can_write):
        return
    if not can_write:
        raise BadInput(
            f"{folder}: the production is not there, and no copy is kept to write it from"
        )
    state.forget(status.SUMMARY)
    requester, matter = _restored(host), host.matter
    applied = [msgspec.json.decode(one, type=Clawback) for one in clawbacks]
    cost = msgspec.json.decode(state.get(COST) or b"", type=Cost).among(matter.committee)
    result = make_result(clawed_back(receipt_of(requester, matter), applied), {}, cost, [])
    try:
        write_production(result, folder, bates=chosen, key=host.identity.key, clawbacks=applied)
    except BadInput as error:
        raise NotSetUp(
            f"{error}. The matter has ended and nothing is lost. Mend that, or name another --out, "
            "and run this again: it needs nobody else"
        ) from None
    with state.transaction():
        state.put(_WRITTEN, wanted)
        state.put(
            status.SUMMARY,
            f"{summary(result)}\nThe production is in {folder}".encode(errors="replace"),
        )


def forget_document(host: Host, clawback: Clawback) -> None:
    """From his state and his review page. The clawback stays, for any later writing."""
    state, sha256 = host.state, clawback.request.sha256
    held, desk = _restored(host).documents, Desk(state)
    with state.transaction():
        for row in [row for row, one in held.entries.items() if sha256_of(one).hex() == sha256]:
            desk.discard(held[row].content)
            state.put(f"{GONE}{row}", held[row].id.encode())
            state.forget(f"{SEALED}{row}", f"{OPENED}{row}")
        if not any(name.endswith(sha256) for name in state.names(CLAWBACK)):
            name = f"{CLAWBACK}{len(state.names(CLAWBACK)):06} {sha256}"
            state.put(name, msgspec.json.encode(clawback))


def _restored(host: Host) -> Requester:
    spool = Spool(host.state.path.parent)
    agreed = host.matter.agreement.featuriser
    return Requester(lambda documents: [], agreed=agreed, spool=spool, store=host.state)


def _is_whole(folder: Path) -> bool:
    try:
        listed = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except (OSError, msgspec.DecodeError):
        return False
    return all((folder / name).exists() for name in listed.files)
