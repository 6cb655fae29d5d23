"""What every reader gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

Row = dict[str, Any]


@dataclass
class Table:
    """A source's rows, each with the number by which its user would find it."""

    rows: Iterable[tuple[int, Row]]
    unit: str = "row"
    # The header as written, by column: repeated or blank names get distinct keys in the rows.
    header: dict[str, str] = field(default_factory=dict)
    arrow_types: dict[str, Any] = field(default_factory=dict)
