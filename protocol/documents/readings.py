from protocol.documents.cache import Reading as Kept  # noqa: F401  # moved
from protocol.documents.cache import delete_cache as delete_cache  # noqa: F401  # moved
from protocol.documents.cache import reading_of as kept  # noqa: F401  # moved
from protocol.documents.cache import usual_cache as usual_cache  # noqa: F401  # moved
from protocol.shelf import Lazy as Lazy  # noqa: F401  # moved
