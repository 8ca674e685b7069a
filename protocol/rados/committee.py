from protocol.rados.pooling import CuratingCommittee as CuratingCommittee  # noqa: F401, RUF100  # moved
