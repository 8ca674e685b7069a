"""The most that is read. Most are counts, not times, so that all machines stop at one place."""

import os

# One document, with all its attachments. Past these, it gets a notice.
MAX_TEXT_CHARACTERS = 10_000_000
MAX_MIME_DEPTH = 20
MAX_MIME_PARTS = 1_000
MAX_HEADER_CHARACTERS = 100_000
MAX_MIME_HEADER_CHARACTERS = 4_000  # the email package takes quadratic time over parameters
MAX_PDF_PAGES = 2_000
MAX_PDF_OPERATIONS = 2_000_000
MAX_UNPACKED_BYTES = 64 << 20  # Office parts, PDF pages, and attached messages and archives

# One file's parser, in the sandbox. These differ between machines: see `About.failed`.
PARSER_SECONDS = int(os.environ.get("DISCLOSE_PARSER_SECONDS", 120))
PARSER_BYTES = int(os.environ.get("DISCLOSE_PARSER_MEGABYTES", 1536)) << 20

# A collection. Past the first three, it is refused.
MAX_TOTAL_BYTES = 1 << 40
MAX_MEMBERS = 10_000_000
MAX_EXPANSION = 1_000  # of all that is unpacked past the first gigabyte
MAX_NESTING = 4  # archives within archives, the outermost included

IN_MEMORY_BYTES = 32 << 20  # a larger member is unpacked into a file with no name
