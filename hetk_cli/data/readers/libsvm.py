"""LIBSVM's format, `label index:value …`, through scikit-learn."""

import io
import re
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from hetk_cli.data.limits import check_size
from hetk_cli.data.readers.raw import RawTable, Request, batch_rows
from hetk_cli.data.spec import ReadOptions
from hetk_cli.errors import InputError

_LABEL = "label"
_ROW = re.compile(r"[-+.\deE]+(\s+(\d+|qid):[-+.\w]+)*+")


def begins(head: list[str], options: ReadOptions) -> bool:
    """Whether these are its first lines. A flag for delimited text says that they are not."""
    if options.header_row is not None or options.separator:
        return False
    uncommented = (line.partition("#")[0].strip() for line in head)
    rows = list(islice(filter(None, uncommented), 20))
    return any(":" in row for row in rows) and all(map(_ROW.fullmatch, rows[:3]))


def read(lines: Iterator[str], request: Request) -> Iterator[RawTable]:
    """The whole file is held in memory, in sparse form."""
    from sklearn.datasets import load_svmlight_file

    try:
        values, labels = load_svmlight_file(io.BytesIO("".join(lines).encode()), zero_based=True)
    except InputError:
        raise
    except (ValueError, OverflowError, IndexError) as error:
        raise InputError(
            f"A row is not in LIBSVM's form, 'label index:value …' ({error}). Correct it, or "
            "pass --header-row 0 if this is a plain table."
        ) from error
    first = 0 if 0 in values.indices else 1
    check_size(columns=values.shape[1] - first)
    request.check_size(rows=len(labels), columns=values.shape[1] - first)
    names = [f"feature_{index}" for index in range(first, values.shape[1])]
    step = batch_rows(request.rows, len(names))
    for start in range(0, len(labels), step):
        block = values[start : start + step, first:].toarray()
        frame = pd.DataFrame(block, pd.RangeIndex(start + 1, start + 1 + len(block)), names)
        frame.insert(0, _LABEL, labels[start : start + step])
        yield RawTable(frame, decimal=".", target=_LABEL, omits_zeros=True)
