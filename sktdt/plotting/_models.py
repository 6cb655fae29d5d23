"""Reaching into fitted estimators."""

from collections.abc import Iterable
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted


def last_step(estimator: Any) -> Any:
    """The fitted estimator itself, or the one that ends a pipeline."""
    while isinstance(estimator, Pipeline):
        estimator = estimator[-1]
    check_is_fitted(estimator)
    return estimator


def choose(parameter: str, value: Any, names: Iterable[Any]) -> int:
    """The position of `value` among `names`; None will do if there is only one."""
    names = [getattr(name, "item", lambda name=name: name)() for name in names]
    if value is None and len(names) == 1:
        return 0
    if value not in names:
        raise ValueError(f"Choose the {parameter} to draw: {parameter}= must be one of {names}.")
    return names.index(value)
