"""Parquet files and data frames to records."""

from collections.abc import Iterator
from typing import Any

from opinsum.corpus.files import File, check_size, unpacking
from opinsum.corpus.table import Record


def read_parquet(file: File) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    size = 0
    with unpacking(file.name, pyarrow.ArrowException):
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(file.read_bytes()))
        check_size(file.name, sum(table.metadata.row_group(i).total_byte_size for i in range(table.num_row_groups)))
        for batch in table.iter_batches(batch_size=1024):
            size += batch.nbytes  # dictionary encoding hides repeated text from the metadata
            check_size(file.name, size)
            yield from batch.to_pylist()


def read_frame(frame: Any) -> list[Record]:
    """The rows of a pandas data frame, or of anything that Arrow can read, such as a Polars one."""
    if hasattr(frame, "notna"):
        frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
        return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))
    import pyarrow

    return list(pyarrow.table(frame).to_pylist())
