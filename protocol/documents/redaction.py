from protocol.documents.privilege.redaction import PLACEHOLDER as PLACEHOLDER  # noqa: F401  # moved
from protocol.documents.privilege.redaction import REDACTED as REDACTED  # noqa: F401  # moved
from protocol.documents.privilege.redaction import PrivilegeClaim as PrivilegeClaim  # noqa: F401  # moved
from protocol.documents.privilege.redaction import substitute as substitute  # noqa: F401  # moved
