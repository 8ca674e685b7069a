"""The links and the hosts speak of matters. A script's user should read of a script."""

import contextlib
from collections.abc import Iterator

from launch.net.blame import OWN_TROUBLE
from protocol.errors import DisclosureError

_PHRASES = {
    f"is at fault: {OWN_TROUBLE}": "has stopped: its script failed, or was interrupted",
    f"is accused: {OWN_TROUBLE}": "has stopped: its script failed, or was interrupted",
    "before the matter ended": "before the script ended",
    "who stopped the matter": "who stopped the script",
    "different matter file": "different script file",
    "this matter was stopped": "this script was stopped, and needs a new script file",
    "this matter began": "this script began",
    "A matter that has begun": "A script that has begun",
    "the record cannot tell which": "nothing shows which",
}


def reworded(text: str) -> str:
    """The same sentence, about a script."""
    for old, new in _PHRASES.items():
        text = text.replace(old, new)
    return text


@contextlib.contextmanager
def about_a_script() -> Iterator[None]:
    """Reword any error that leaves the block."""
    try:
        yield
    except DisclosureError as error:
        error.args = (reworded(str(error)),)
        raise
