"""Articles in one frame."""

from collections.abc import Sequence

import pandas as pd

from ._article_file import ArticleFile
from ._columns import keep_apart
from ._sources import Source


def read_articles(
    source: Source | Sequence[Source],
    *,
    text_column: str | None = None,
    title_column: str | None = None,
    date_column: str | None = None,
    id_column: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    year: int | None = None,
) -> pd.DataFrame:
    """Read articles from a file as it was exported, into a frame that the estimators take.

    Parameters
    ----------
    source : str, path, binary file, frame or list
        CSV, TSV, JSON Lines, JSON, RSS, Atom, Parquet or an Excel workbook; a folder of `.txt`
        files; "-" for standard input; a pandas or polars frame; or a list of dicts or of texts.
        The format is told from the content. A list of any of these is read in turn. Strings in a
        list are names of files if the first is a file's name; `[texts]` is always read as texts.
    text_column, title_column, date_column, id_column : str, optional
        A column's name, or "" for none. By default the usual English and Japanese names are
        found, in any case and width. A missing text falls back on the summary, then the title.
    encoding : str, optional
        By default UTF-8, UTF-16, CP932 or EUC-JP, whichever the file is in.
    sheet : str, optional
        The sheet to read, where several of a workbook's hold articles.
    year : int, optional
        As for `parse_dates`.

    Returns
    -------
    pandas.DataFrame
        One row per article, in the file's order. The four columns above are renamed `text`,
        `title`, `date` and `id`, and the dates are parsed. The others are as in the file.

    Raises
    ------
    ValueError
        For an ambiguous, damaged or oversized file. The message names the cause and the row.

    Examples
    --------
    >>> import io
    >>> from sktdt.io import read_articles
    >>> export = "記事一覧\\r\\nID;日付;本文\\r\\n007;平成25年7月22日;橋が開通した。\\r\\n"
    >>> read_articles(io.BytesIO(export.encode("cp932")))
        id       date     text
    0  007 2013-07-22  橋が開通した。
    """
    with ArticleFile(
        source,
        text_column=text_column,
        title_column=title_column,
        date_column=date_column,
        id_column=id_column,
        encoding=encoding,
        sheet=sheet,
        year=year,
        mend_dates=False,
    ) as file:
        articles = file.frame()
        others = [column for column in file.columns if column not in file.roles.values()]
        # An estimator would take up a column called "date" or "title" that was not chosen.
        renamed = keep_apart(others, ["id", "date", "title", "text"])
        rest = pd.DataFrame(list(file.rows()), columns=others, dtype=object).infer_objects()
        return pd.concat([articles, rest.rename(columns=renamed)], axis="columns")
