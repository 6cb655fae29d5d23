"""An error that knows its row."""


class RowError(ValueError):
    """A bad value at position `row`, which a reader can restate in its file's own numbering."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(row, problem)
        self.row, self.problem = row, problem

    def __str__(self) -> str:
        return f"Row {self.row}: {self.problem}"
