from launch.rados.ledger import OwnersCopies as OwnersCopies  # noqa: F401, RUF100  # moved
from launch.rados.ledger import PartysCopies as PartysCopies  # noqa: F401, RUF100  # moved
