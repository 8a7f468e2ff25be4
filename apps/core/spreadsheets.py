"""CSV that a spreadsheet opens as it was meant."""

import csv
from collections.abc import Iterable
from typing import Any


def write_csv(file: Any, rows: Iterable[Iterable[object]]) -> None:
    """Writes the rows after a byte order mark, which makes a spreadsheet read them as UTF-8."""
    file.write("\ufeff")
    csv.writer(file).writerows(map(_inert, row) for row in rows)


def _inert(cell: object) -> object:
    """The cell, quoted if a spreadsheet would run it as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@＝＋－＠")) else cell
