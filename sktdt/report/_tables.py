"""What both kinds of report do to build their tables."""

from typing import Any

import pandas as pd

from .._validation import as_samples, is_missing


def plain(values: Any) -> pd.Series:
    """A column of Python objects; pandas' own string type refuses a lone surrogate."""
    return pd.Series(values, dtype=object)


def story_key(label: Any) -> str:
    """A story's id as text. A gap in a column turns 7 into 7.0, which is still story 7."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    return "" if label is None else str(label)


def article_ids(articles: Any) -> list[str] | None:
    """The `id` column as text, if `articles` is a frame that has one."""
    if "id" not in getattr(articles, "columns", ()):
        return None
    return ["" if is_missing(id_) else str(id_) for id_ in as_samples(articles["id"], "ids")]
