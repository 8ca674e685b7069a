from protocol.documents.readers.built import bundle as bundle  # noqa: F401  # moved
