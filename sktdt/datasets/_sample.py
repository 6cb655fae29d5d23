"""The bundled sample of model-written news."""

import tomllib
from importlib.resources import files

import pandas as pd

COLUMNS = ["id", "date", "title", "text", "story", "kind", "phase"]
_KIND_FILES = {"事件": "crime", "事故": "accident", "政治": "politics", "災害": "disaster"}


def load_sample() -> pd.DataFrame:
    """Load a small newspaper of fictional, model-written Japanese articles.

    Its people, companies and towns are invented. It serves examples and tests; it is too small
    and too tidy to measure accuracy on.

    Returns
    -------
    articles : pandas.DataFrame
        One row per article, in date order, with the columns

        - ``id``: a unique string;
        - ``date``: the time of publication, on Japan's clock;
        - ``title``: the headline;
        - ``text``: a lead paragraph, a line break and the rest;
        - ``story``: the name of the story that the article belongs to;
        - ``kind``: the kind of that story: 事件, 事故, 政治 or 災害;
        - ``phase``: the stage of the story that the article reports, such as 発生 or 逮捕.

    Examples
    --------
    >>> from sktdt.datasets import load_sample
    >>> articles = load_sample()
    >>> articles.loc[articles.story == "宝石店強盗", "phase"].unique().tolist()
    ['発生', '捜査', '逮捕', '起訴', '公判', '判決']
    """
    rows = []
    for kind, name in _KIND_FILES.items():
        source = files(__package__) / "sample" / f"{name}.toml"
        for story, articles in tomllib.loads(source.read_text(encoding="utf-8")).items():
            rows += [
                (date, title, "\n".join(paragraphs), story, kind, phase)
                for date, phase, title, *paragraphs in articles
            ]
    frame = pd.DataFrame(sorted(rows), columns=COLUMNS[1:]).astype({"date": "datetime64[us]"})
    frame.insert(0, "id", [f"a{row + 1:03}" for row in range(len(frame))])
    return frame
