"""The error that a search must not turn into NaN."""

import warnings


class ScoringError(ValueError):
    """These labels or this fold cannot be scored, whatever the model.

    By default scikit-learn turns a failed score into NaN and a warning. When every candidate
    fails alike, the first one then wins. So for this error alone that warning is raised, and the
    search stops; with `error_score="raise"` the error arrives as it is, and an `error_score` that
    is a number is respected.

    Examples
    --------
    >>> from sktdt.metrics import ScoringError, tracking_cost
    >>> try:
    ...     tracking_cost([0, 0], [0, 1])
    ... except ScoringError as error:
    ...     print(error)
    There is no target (an article with y == 1) to score...
    """

    def __init__(self, message: str) -> None:
        super().__init__(message)
        # Set here and not on import: scikit-learn resets the filters for each task.
        warnings.filterwarnings(
            "error",
            message=rf"(?s)Scoring failed.*set to nan.*{__name__}\.ScoringError",
            category=UserWarning,
        )
