from launch.session.keys import CERTIFICATE_FILE as CERTIFICATE_FILE  # noqa: F401  # moved
from launch.session.keys import KEY_FILE as KEY_FILE  # noqa: F401  # moved
from launch.session.keys import client_member as client_member  # noqa: F401  # moved
from launch.session.keys import generate as generate  # noqa: F401  # moved
from launch.session.keys import party_member as party_member  # noqa: F401  # moved
