from plaintext_ref.rados.logistic import sampling_bound as sampling_bound  # noqa: F401, RUF100  # moved
from plaintext_ref.rados.logistic import sampling_gap as sampling_gap  # noqa: F401, RUF100  # moved
