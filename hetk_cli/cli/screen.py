"""Names and labels are users' text. On a terminal they are shown, never obeyed."""

import io
import logging
import sys
from typing import TextIO

_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\t\n"
}


def printable(text: str, stream: TextIO) -> str:
    """`text` with a backslash escape for each control code, and for what `stream` cannot encode."""
    encoding = stream.encoding or "utf-8"
    return text.translate(_CONTROLS).encode(encoding, "backslashreplace").decode(encoding)


class PrintableOutput(io.TextIOBase):
    """Stands in for standard output. Data that has to stay exact goes to its `buffer`."""

    encoding = "utf-8"  # any text is taken, so click need not write around this stream

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.TextIOWrapper(io.BytesIO())  # there is none after `>&-`

    @property
    def buffer(self) -> object:
        return self._stream.buffer

    def write(self, text: str) -> int:
        self._stream.write(printable(text, self._stream))
        return len(text)

    def flush(self) -> None:
        self._stream.flush()

    def close(self) -> None:
        """The real stream outlives this one."""

    def isatty(self) -> bool:
        return self._stream.isatty()


class Messages(logging.Handler):
    """Progress and warnings, on standard error and clear of any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(printable(prefix + record.getMessage(), sys.stderr), file=sys.stderr)
