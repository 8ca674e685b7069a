from launch.matter.inputs import HeldDocuments as DocumentsPart  # noqa: F401  # moved
from launch.matter.inputs import HeldTable as ProducerPart  # noqa: F401  # moved
from launch.matter.rehearsal import ProducerWork as ProducerWork  # noqa: F401  # moved
