from protocol.documents.extracted import NEEDS_TESSERACT as NEEDS_TESSERACT  # noqa: F401  # moved
