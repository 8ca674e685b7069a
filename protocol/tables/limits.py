"""The largest table that is read."""

MAX_BYTES = 2**30  # both before and after decompression
MAX_ROWS = 2_000_000
MAX_BLANK_ROWS = 4_000_000  # some exporters write one after every row
MAX_FEATURES = 1_024
MAX_CATEGORIES = 64  # in one column
MAX_CELLS = 100_000_000
MAX_ROW_CHARACTERS = 30_000_000  # a cell may hold a whole document
