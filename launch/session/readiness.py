"""Whether this machine can play its role. What fails here is nobody else's fault."""

import contextlib
import datetime
import ipaddress
import shutil
import socket
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.requirements import Requirement

from launch.needs import needs
from launch.net.connect import unreached
from launch.net.roster import Identity
from launch.session import state as saved
from launch.session.charter import Charter
from launch.session.keys import split_address
from launch.session.roll_call import RollCall, needs_its_state, restoring
from launch.session.state import FILE, State
from launch.session.status import Mark
from protocol.errors import BadInput, LinkLost
from protocol.messaging.memory import Store, Transient
from protocol.roles import is_client

_LEAST_BYTES, _AMPLE_BYTES = 32 << 20, 2 << 30
_CATCHES_UP = "Restore the latest if you have it; otherwise the others bring it up to date"


class CheckResult(NamedTuple):
    """The result of one check of this machine."""

    subject: str
    grade: Literal["ok", "note", "warning", "FAILED"]
    text: str


def findings(
    agreed: Charter, role: str, folder: Path, more: Iterable[CheckResult] = ()
) -> Iterator[CheckResult]:
    """Check the state in `folder`, the certificates' dates, the libraries, `more` and the disk."""
    state = _saved_state(agreed, folder)
    yield _state(agreed, role, folder, state)
    yield _dates(agreed, bool(state.get(saved.BEGUN)))
    yield _libraries(role)
    yield from more
    free = shutil.disk_usage(folder).free
    room = f"{free / 1e9:,.2f} GB are free in {folder}"
    if free < _LEAST_BYTES:
        yield CheckResult("Disk", "FAILED", f"only {room}; make room, and run this again")
    else:
        yield CheckResult("Disk", "warning" if free < _AMPLE_BYTES else "ok", room)


def link_findings(
    agreed: Charter,
    role: str,
    identity: Identity,
    folder: Path,
    seconds: float,
    listen: str | None,
    tell: Callable[[str], None],
) -> list[CheckResult]:
    """Check that the role can listen, and shake hands with its peers for up to `seconds`."""
    call = RollCall(agreed, role, _saved_state(agreed, folder), stage="checking")
    try:
        with listening(agreed, role, listen, tell) as listener:
            if not seconds:
                return [CheckResult("Links", "note", "not tested; all run this with --links 120")]
            missing, unlike = unreached(role, identity, agreed.roster, listener, seconds, call)
    except (BadInput, LinkLost) as error:
        return [CheckResult("Links", "FAILED", getattr(error, "reason", str(error)))]
    faults = {
        "no link with": missing,
        "another release at": unlike,
        f"another {agreed.kind} at": [
            peer for peer, heard in call.heard.items() if heard.matter != agreed.digest
        ],
    }
    links = CheckResult("Links", "ok", "every peer showed its pinned certificate")
    if text := "; ".join(f"{fault} {', '.join(who)}" for fault, who in faults.items() if who):
        links = CheckResult("Links", "FAILED", text)
    return [links, _peers(call, role)]


def listening(
    agreed: Charter, role: str, listen: str | None, tell: Callable[[str], None]
) -> contextlib.AbstractContextManager[socket.socket | None]:
    """A party's listening socket, at `listen` or else its agreed address. A client has none.

    Raises:
        BadInput: this machine cannot listen there.
    """
    if not (public := agreed.member(role).address):
        return contextlib.nullcontext()
    host, port = split_address(listen, public[1]) if listen else public
    try:
        family, *_, exact = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(exact[:2], family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "that is no host's name"
        hint = "" if listen else ". Behind NAT, give this machine's own address with --listen"
        raise BadInput(f"cannot listen on {host} port {port}: {cause}{hint}") from None
    if ipaddress.ip_address(exact[0]).is_loopback and host not in (exact[0], "localhost"):
        tell(
            f"warning: {host} is {exact[0]} on this machine, which no other can reach. Give "
            "--listen 0.0.0.0, or this machine's own address."
        )
    return listener


def _peers(call: RollCall, role: str) -> CheckResult:
    """What the peers' states say of this one, and this one of theirs."""
    if causes := call.pauses():
        return CheckResult("Peers", "FAILED", causes[0])
    if ahead := [peer for peer in call.heard if call.is_behind(peer)]:
        older = f"the state of {role} is older than {' and '.join(sorted(ahead))} saw it"
        return CheckResult("Peers", "warning", f"{older}. {_CATCHES_UP}")
    return CheckResult(
        "Peers", "ok", f"the states of the {len(call.heard)} that answered fit this one"
    )


def _saved_state(agreed: Charter, folder: Path) -> Store:
    """What the folder holds under this agreed file. No file is created."""
    state = State(folder) if (folder / FILE).exists() else None
    return state if state and state.text(saved.MATTER) == agreed.digest else Transient()


def _state(agreed: Charter, role: str, folder: Path, state: Store) -> CheckResult:
    now, last, path = Mark.of(state, agreed), Mark.read(folder, agreed), folder / FILE
    if state.get(saved.ENDED):
        return CheckResult("State", "note", "the matter was ended here")
    if last and now.seed != last.seed and needs_its_state(role):
        lost = f"{path} is missing, or is not the one with which this matter began here"
        return CheckResult("State", "FAILED", f"{lost}: {restoring(role, agreed)}")
    if last and now.messages < last.messages:
        older = f"{path} is missing, or older than this folder has been"
        return CheckResult("State", "warning", f"{older}. {_CATCHES_UP}")
    begun = state.get(saved.BEGUN)
    return CheckResult(
        "State", "ok", "the matter has begun here" if begun else "nothing has begun here"
    )


def _dates(agreed: Charter, has_begun: bool) -> CheckResult:
    try:
        agreed.require_real(has_begun)
    except BadInput as error:
        return CheckResult("Certificates", "FAILED", str(error))
    if problem := agreed.out_of_date():
        return CheckResult("Certificates", "warning", f"{problem}. A matter that has begun goes on")
    now = datetime.datetime.now(datetime.UTC)
    end = min(member.parsed.not_valid_after_utc for member in agreed.roles)
    text = f"valid until {end:%Y-%m-%d}; the clock here says {now:%Y-%m-%d %H:%M} UTC"
    return CheckResult("Certificates", "ok", text)


def _libraries(role: str) -> CheckResult:
    try:
        wanted = list(map(Requirement, needs(of_a_party=not is_client(role))))
    except PackageNotFoundError:
        return CheckResult("Libraries", "note", "not checked, since this package is not installed")
    if unmet := [f"'{need}'" for need in wanted if not _is_met(need)]:
        return CheckResult("Libraries", "FAILED", f"run: pip install {' '.join(unmet)}")
    return CheckResult("Libraries", "ok", f"all {len(wanted)} have a version that is allowed")


def _is_met(requirement: Requirement) -> bool:
    with contextlib.suppress(PackageNotFoundError):
        return requirement.specifier.contains(version(requirement.name), prereleases=True)
    return False
