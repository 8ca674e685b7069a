from protocol.documents.extraction import with_text as with_text  # noqa: F401  # moved
