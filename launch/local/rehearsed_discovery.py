from launch.matter.discovery import Learner as Learner  # noqa: F401  # moved
from launch.matter.discovery import as_learner as as_learner  # noqa: F401  # moved
from launch.matter.discovery import checked_sample as checked_sample  # noqa: F401  # moved
from launch.matter.discovery import fitted as fitted  # noqa: F401  # moved
from launch.matter.discovery import rehearse_discovery as rehearse_discovery  # noqa: F401  # moved
from launch.matter.discovery import single_party_discovery as single_party_discovery  # noqa: F401  # moved
