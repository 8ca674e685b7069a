from launch.session.matter_file import FORMAT as FORMAT  # noqa: F401  # moved
from launch.session.matter_file import MAX_BATES as MAX_BATES  # noqa: F401  # moved
from launch.session.matter_file import Agreement as Agreement  # noqa: F401  # moved
from launch.session.matter_file import Caption as Caption  # noqa: F401  # moved
from launch.session.matter_file import Earlier as Earlier  # noqa: F401  # moved
from launch.session.matter_file import Matter as Matter  # noqa: F401  # moved
