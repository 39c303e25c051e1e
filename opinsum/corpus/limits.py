"""The largest input that is read. Each limit is far above real use, and keeps time and memory bounded."""

MAX_UNIT_CHARACTERS = 100_000
MAX_CLUSTER_UNITS = 200_000
MAX_FILE_BYTES = 2**30  # once decompressed
MAX_FILE_LINES = 30_000_000
MAX_COLUMNS = 2_000
MAX_NESTING = 50  # levels of JSON
