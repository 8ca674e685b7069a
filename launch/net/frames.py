from launch.net.channel import Frame as Frame  # noqa: F401, RUF100  # moved
from launch.net.channel import FrameError as FrameError  # noqa: F401, RUF100  # moved
from launch.net.channel import FrameKind as Kind  # noqa: F401  # moved
from launch.net.channel import FrameReader as FrameReader  # noqa: F401, RUF100  # moved
