"""Identities on disk: a role's own key, which never leaves its folder, and others' certificates."""

import re
from contextlib import suppress
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from launch.files import flush, read_file, require_new, write_new_file
from launch.net.roster import Identity, Member, new_identity
from launch.session.charter import Charter
from protocol.errors import BadInput

KEY_FILE = "identity.key"
CERTIFICATE_FILE = "identity.crt"
_PEM, _MAX_PEM_BYTES = serialization.Encoding.PEM, 1 << 16


def generate(home: Path, name: str, days: int) -> Identity:
    """Make a key and a certificate in `home`. Raises BadInput if it has them already."""
    if not 1 <= len(name.encode(errors="replace")) <= 64 or not name.isprintable():
        raise BadInput("the name has 1 to 64 bytes of printable characters")
    if not 1 <= days <= 3650:
        raise BadInput("a certificate lasts 1 to 3,650 days")
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"{home}: cannot be used as a folder: {error.strerror}") from None
    require_new(home / CERTIFICATE_FILE)
    identity = new_identity(name, days)
    private = identity.key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    write_new_file(home / KEY_FILE, private)
    write_new_file(home / CERTIFICATE_FILE, identity.certificate.encode())
    for folder in home.resolve().parents:  # any of them may be new too
        with suppress(OSError):
            flush(folder)
    return identity


def identify(home: Path, agreed: Charter) -> tuple[str, Identity]:
    """The role that the agreed file gives to this folder's key. Raises BadInput if none."""
    path = home / KEY_FILE
    if not path.exists():
        raise BadInput(f"{path}: there is no key; run `disclose keygen`, or name its --home")
    try:
        key = serialization.load_pem_private_key(read_file(path, _MAX_PEM_BYTES), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise BadInput(f"{path}: not a key from `disclose keygen`") from None
    for member in agreed.roles:
        if isinstance(key, Ed25519PrivateKey) and member.public_key == key.public_key():
            return member.role, Identity(key, member.certificate)
    raise BadInput(f"{path}: the {agreed.kind} pins no certificate for this key")


def client_member(role: str, certificate: Path) -> Member:
    """A client, from the file of its certificate."""
    return Member(role, _read_certificate(certificate))


def party_member(role: str, given: str) -> Member:
    """A party, from CERT@HOST:PORT. Raises BadInput for any other form."""
    certificate, _, address = given.rpartition("@")
    host, _, port = address.rpartition(":")
    if not (certificate and host and port.isascii() and port.isdigit() and len(port) <= 5):
        raise BadInput(f"a party is CERT@HOST:PORT, unlike {given!r}")
    return Member(role, _read_certificate(Path(certificate)), (host.strip("[]"), int(port)))


def split_address(given: str, usual_port: int) -> tuple[str, int]:
    """A host and a port, from HOST or HOST:PORT. With a port, an IPv6 address has brackets."""
    found = re.fullmatch(r"(\[.+\]|[^:]+):([0-9]{1,5})", given)
    host, port = (found[1], int(found[2])) if found else (given, usual_port)
    if not 0 < port < 65536:
        raise BadInput(f"a port is 1 to 65535, not {port}")
    return host.strip("[]"), port


def _read_certificate(path: Path) -> str:
    """Written out afresh, so that nothing else in the file is passed on."""
    data = read_file(path, _MAX_PEM_BYTES)
    try:
        return x509.load_pem_x509_certificate(data).public_bytes(_PEM).decode()
    except ValueError:
        raise BadInput(f"{path}: not a certificate; it should be an identity.crt") from None
