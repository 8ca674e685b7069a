from mpc.ring import KeyStream as KeyStream  # noqa: F401, RUF100  # moved
from mpc.ring import fresh_key as fresh_key  # noqa: F401, RUF100  # moved
