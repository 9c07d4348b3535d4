"""Standard output, which may be closed early or unable to show every character."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from gluonbench import reports
from gluonbench.common import messages
from gluonbench.common.errors import UsageError

if TYPE_CHECKING:
    from gluonbench.results.documents import Document


def write(text: str) -> None:
    if sys.stdout is None:
        return
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except OSError as error:
        messages.silence(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # as with `| head`, which has seen enough
            raise UsageError(f"cannot write to standard output: {error.strerror}.") from None


def show(document: Document, format_name: str) -> int:
    write(reports.render(document, format_name))
    return document.exit_status
