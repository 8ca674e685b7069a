"""Whether this machine can play its role. What fails here is nobody else's fault."""

import datetime
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal, NamedTuple

from packaging.requirements import Requirement

from launch.files import read_file
from launch.hosts import mark, status
from launch.hosts.roll_call import needs_its_state, restoring
from launch.matter.agreement import Matter
from launch.matter.charter import Charter
from launch.matter.state import FILE, State
from launch.needs import needs
from protocol.errors import BadInput, NotSetUp
from protocol.features.featuriser import MAX_FILE_BYTES, digest, featuriser_from_bytes, shareable
from protocol.features.text import FromText
from protocol.messaging.memory import Store, Transient
from protocol.roles import PRODUCER, is_client

_LEAST_BYTES, _AMPLE_BYTES = 32 << 20, 2 << 30
CATCHES_UP = "Restore the latest if you have it; otherwise the others bring it up to date"
_PROGRAMS = {
    "tesseract": "scans (apt install tesseract-ocr)",
    "bsdtar": "7z and RAR archives (apt install libarchive-tools)",
    "readpst": "PST files (apt install pst-utils)",
}


class Finding(NamedTuple):
    subject: str
    grade: Literal["ok", "note", "warning", "FAILED"]
    text: str


def require_ready(
    matter: Charter, path: Path, role: str, home: Path, has_begun: bool, tell: Callable[[str], None]
) -> None:
    for found in findings(matter, path, role, home, has_begun):
        if found.grade == "FAILED":
            raise NotSetUp(found.text)
        if found.grade == "warning":
            tell(f"warning: {found.text}.")


def findings(
    matter: Charter, path: Path, role: str, home: Path, has_begun: bool
) -> Iterator[Finding]:
    """`path` is that of the matter file."""
    if isinstance(matter, Matter):
        yield _state(matter, role, home)
    yield _dates(matter, has_begun)
    yield _libraries(role)
    if isinstance(matter, Matter) and (
        role.startswith(PRODUCER)
        or (is_client(role) and matter.agreement.policy.proves_on_features)
    ):
        yield _featuriser(matter, path.with_name("featuriser.json"))
    if role.startswith(PRODUCER):
        lacking = [use for name, use in _PROGRAMS.items() if not shutil.which(name)]
        text = f"cannot read {' or '.join(lacking)}" if lacking else " and ".join(_PROGRAMS)
        yield Finding("Programs", "note" if lacking else "ok", text)
    room = f"{(free := shutil.disk_usage(home).free) / 1e9:,.2f} GB are free in {home}"
    if free < _LEAST_BYTES:
        yield Finding("Disk", "FAILED", f"only {room}; make room, and run this again")
    else:
        yield Finding("Disk", "warning" if free < _AMPLE_BYTES else "ok", room)


def saved_state(matter: Charter, home: Path) -> Store:
    """What the folder holds of this matter. No file is created."""
    state = State(home) if (home / FILE).exists() else None
    return state if state and state.get(status.MATTER) == matter.digest.encode() else Transient()


def _state(matter: Matter, role: str, home: Path) -> Finding:
    state, last = saved_state(matter, home), mark.read(home, matter)
    now, path = mark.Mark.of(state, matter), home / FILE
    if state.get(status.ENDED):
        return Finding("State", "note", "the matter was ended here")
    if last and now.seed != last.seed and needs_its_state(role):
        lost = f"{path} is missing, or is not the one with which this matter began here"
        return Finding("State", "FAILED", f"{lost}: {restoring(role, matter)}")
    if last and now.messages < last.messages:
        older = f"{path} is missing, or older than this folder has been"
        return Finding("State", "warning", f"{older}. {CATCHES_UP}")
    begun = state.get(status.BEGUN)
    return Finding(
        "State", "ok", "the matter has begun here" if begun else "nothing has begun here"
    )


def _dates(matter: Charter, has_begun: bool) -> Finding:
    try:
        matter.require_real(has_begun)
    except BadInput as error:
        return Finding("Certificates", "FAILED", str(error))
    if problem := matter.out_of_date():
        return Finding("Certificates", "warning", f"{problem}. A matter that has begun goes on")
    now = datetime.datetime.now(datetime.UTC)
    end = min(member.parsed.not_valid_after_utc for member in matter.roles)
    text = f"valid until {end:%Y-%m-%d}; the clock here says {now:%Y-%m-%d %H:%M} UTC"
    return Finding("Certificates", "ok", text)


def _libraries(role: str) -> Finding:
    try:
        wanted = list(map(Requirement, needs(of_a_party=not is_client(role))))
    except PackageNotFoundError:
        return Finding("Libraries", "note", "not checked, since this package is not installed")
    if unmet := [f"'{one}'" for one in wanted if not _is_met(one)]:
        return Finding("Libraries", "FAILED", f"run: pip install {' '.join(unmet)}")
    return Finding("Libraries", "ok", f"all {len(wanted)} have a version that is allowed")


def _is_met(requirement: Requirement) -> bool:
    with suppress(PackageNotFoundError):
        return requirement.specifier.contains(version(requirement.name), prereleases=True)
    return False


def _featuriser(matter: Matter, path: Path) -> Finding:
    """A reader who lacks the file is sent it, and checks it then, before any share moves."""
    try:
        found = path.exists() and featuriser_from_bytes(read_file(path, MAX_FILE_BYTES), str(path))
    except BadInput:
        found = False
    if not found or matter.agreement.featuriser not in (digest(found), digest(shareable(found))):
        return Finding("Featuriser", "note", f"not checked: {path} is missing, or is another")
    try:
        if isinstance(shared := shareable(found), FromText):
            shared.require_ready()
    except BadInput as error:
        return Finding("Featuriser", "FAILED", str(error))
    return Finding("Featuriser", "ok", "it is the agreed one, and any model is here")
