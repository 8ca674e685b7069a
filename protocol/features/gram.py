from protocol.features.table import check_gram_size as require_few  # noqa: F401  # moved
from protocol.features.table import gram_coordinates as coordinates  # noqa: F401  # moved
