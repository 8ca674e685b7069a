from protocol.rados.clients import uniform_rados as uniform_rados  # noqa: F401, RUF100  # moved
