"""The libraries that this package asks for. It imports none, so it can help to install them.

`python -m launch.needs clients` lists those of a client, and `lowest` pins all to their bounds.
"""

import re
import sys
from importlib.metadata import requires

DISTRIBUTION = "minimal-disclosure"

_OF_PARTIES = "crypten", "sklearn", "torch"


def needs(of_a_party: bool = True) -> list[str]:
    usual = [one for one in requires(DISTRIBUTION) or () if "extra ==" not in one]
    return [one for one in usual if of_a_party or re.split("[<>=]", one)[0] not in _OF_PARTIES]


if __name__ == "__main__":
    if sys.argv[1:] not in (["clients"], ["lowest"]):
        sys.exit(__doc__)
    lowest = [one.replace(">=", "==") for one in needs()]
    print(*(needs(False) if sys.argv[1] == "clients" else lowest), sep="\n")
