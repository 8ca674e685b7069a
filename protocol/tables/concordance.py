from protocol.tables.delimited import load_file_rows as concordance_rows  # noqa: F401  # moved
