"""Checks of parameters and of text and token input, with errors that name the row."""

import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import Any


def check_option(name: str, value: Any, options: Collection[Any]) -> None:
    """Refuse a parameter that is not one of `options`."""
    # NumPy's truth value is known by name, so that writing a table need not load NumPy.
    if type(value).__name__ == "bool":
        value = bool(value)
    for option in options:
        if isinstance(value, type(option)) and value == option:
            return
    raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def check_number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse a parameter that is not a number from `low` to `high`, both included."""
    # The built-in types come first because the abstract ones are slow to ask.
    kind = (int, Integral) if whole else (float, int, Real)
    if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a {'whole ' * whole}number {bounds}; got {value!r}.")


def is_missing(value: Any) -> bool:
    """Whether `value` is None, NaN, NaT or pandas' NA."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, Real) and math.isnan(value)


def as_samples(X: Any, what: str) -> list[Any]:
    """The samples of a list, array, series or one-column frame; `what` names them in errors."""
    if type(X) is list:
        return X.copy()
    if isinstance(X, str | bytes):
        raise ValueError(f"Expected a list of {what}, but got one bare string; wrap it in a list.")
    if hasattr(X, "columns"):
        if len(X.columns) != 1:
            raise ValueError(f"Expected one column of {what}, but got columns {list(X.columns)}.")
        X = X[X.columns[0]]
    if hasattr(X, "toarray") or isinstance(X, Mapping) or not isinstance(X, Iterable):
        raise ValueError(f"Expected a list of {what}, but got {type(X).__name__}.")
    for method in ("to_list", "tolist"):
        if hasattr(X, method):
            return list(getattr(X, method)())
    return list(X)


def check_texts(X: Any, what: str = "text") -> list[str]:
    """The samples of X, each of which must be a string."""
    if getattr(X, "ndim", 1) == 2 and X.shape[1] == 1 and not hasattr(X, "columns"):
        X = X.ravel()
    texts = as_samples(X, "texts")
    for row, text in enumerate(texts):
        if isinstance(text, str):
            continue
        if is_missing(text):
            raise ValueError(f"Row {row}: the {what} is missing. Drop the row or fill it with ''.")
        raise ValueError(f"Row {row}: the {what} must be a string, but is {type(text).__name__}.")
    return texts


def check_token_lists(X: Any, extractor: str = "NounExtractor") -> list[list[Any]]:
    """The samples of X, each of which must be a list of tokens, as `extractor` makes them."""
    samples = as_samples(X, "token lists")
    for row, tokens in enumerate(samples):
        if type(tokens) is list:
            continue
        if isinstance(tokens, str | bytes):
            raise ValueError(
                f"Row {row}: expected a list of tokens, but got raw text. "
                f"Pass the texts through {extractor} first."
            )
        if is_missing(tokens):
            raise ValueError(f"Row {row}: the tokens are missing. Drop the row or fill it with [].")
        if not isinstance(tokens, Iterable):
            raise ValueError(f"Row {row}: expected a list of tokens, but got {tokens!r}.")
        samples[row] = as_samples(tokens, "tokens")
    return samples
