"""Nouns and compounds of Japanese and English text."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from sktdt._validation import check_number, check_option, check_texts
from sktdt.text._articles import ArticlesLike, as_articles
from sktdt.text._noun_spans import CONTEXT_FORMAT, FEATURE_FORMAT, noun_spans
from sktdt.text._openings import tag_openings
from sktdt.text._tagger import Tagger, map_batches, normalize
from sktdt.text._tokens import Tokens, exclusion_table

# Function words only. "us", "who" and "it" stay: in news they are also US, WHO and IT.
_FUNCTION_WORDS = """
    こと もの ため とき ところ うち ほか よう はず わけ まま
    about after again against all also am an and any are as at be because been before being
    between both but by can could did do does during each for from had has have he her here him
    his how if in into is its just ll me more most my no nor not now of off on once only or other
    our out over re said says she should so some such than that the their them then there these
    they this those through to too under until up ve very was we were what when where which while
    why will with would you your
"""


@lru_cache(maxsize=16)
def _stop_table(words: str) -> np.ndarray:
    return exclusion_table(normalize(words).lower().split())


class NounExtractor(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn each text into its nouns, in reading order.

    Markup, addresses and lists of related links are skipped. Words keep their spelling, after
    `sktdt.text.normalize`. Words in Latin script all count and are lower-cased, so English text
    works too. There is nothing to fit.

    Parameters
    ----------
    compounds : bool, default=True
        Also give each pair of adjacent nouns, affixes and numbers, and each whole run of three to
        six. False gives the plain nouns of the 2019 paper.
    repeat_names : bool, default=False
        Give each proper noun, and each numbered name such as 14号, twice, so that they weigh more.
    opening : int, default=None
        Give MeCab only this many characters of each text, and the rest of that sentence. What
        follows is skimmed, many times faster: its words are guessed from where the script changes.
        None gives MeCab everything.
        With a user dictionary, MeCab reads everything.
    stop_words : "auto", collection of str or None, default="auto"
        Tokens to leave out. "auto" is a short list of Japanese and English function words.
    dictionary : path, default=None
        The folder of a compiled UniDic or IPADIC system dictionary, in place of unidic-lite.
    user_dictionary : path, default=None
        A MeCab user dictionary (`.dic`), compiled against the system dictionary.
    packed : bool, default=False
        Return `Tokens`, which read as the same lists, and which the next step takes much faster.
    n_jobs : int, default=None
        Processes that run MeCab. The result does not depend on it.

    Examples
    --------
    >>> from sktdt import NounExtractor
    >>> NounExtractor().transform(["警察は会社役員を逮捕した。"])
    [['警察', '会社', '役員', '会社役員', '逮捕']]
    >>> NounExtractor(compounds=False).transform(["警察は会社役員を逮捕した。"])
    [['警察', '会社', '役員', '逮捕']]
    """

    def __init__(
        self,
        *,
        compounds: bool = True,
        repeat_names: bool = False,
        opening: int | None = None,
        stop_words: str | Collection[str] | None = "auto",
        dictionary: str | Path | None = None,
        user_dictionary: str | Path | None = None,
        packed: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.compounds = compounds
        self.repeat_names = repeat_names
        self.opening = opening
        self.stop_words = stop_words
        self.dictionary = dictionary
        self.user_dictionary = user_dictionary
        self.packed = packed
        self.n_jobs = n_jobs

    def fit(self, X: ArticlesLike, y: object = None) -> Self:
        """Check the parameters; nothing is learnt.

        Parameters
        ----------
        X, y : ignored

        Returns
        -------
        self
        """
        self._tagger().parse("")
        self._excluded()
        return self

    def transform(self, X: ArticlesLike) -> Sequence[list[str]]:
        """The tokens of each text or article.

        Parameters
        ----------
        X : list, array or series of str, frame, list of dict or Articles
            An article's title is read before its text. A frame of one column holds texts.

        Returns
        -------
        list of list of str, or Tokens if `packed`
        """
        is_column = len(getattr(X, "columns", ())) == 1
        texts = check_texts(X) if is_column else as_articles(X).documents()
        batches = self._token_batches(texts, self.n_jobs)
        if self.packed:
            return Tokens.concatenate(list(batches))
        return [tokens for batch in batches for tokens in batch]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The name of the output, which lets a `Pipeline` name its own.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
        """
        return np.array(["tokens"], object)

    def _token_batches(self, texts: Sequence[str], n_jobs: int | None) -> Iterator[Tokens]:
        tagger, excluded = self._tagger(), self._excluded()
        flags = tagger.known == FEATURE_FORMAT, bool(self.compounds), bool(self.repeat_names)
        # Skimming would miss the user's own words.
        opening = self.opening if self.user_dictionary is None else None
        for tagged in map_batches(partial(tag_openings, tagger, opening), texts, n_jobs):
            yield Tokens.from_spans(*noun_spans(tagged, *flags), excluded)

    def _tagger(self) -> Tagger:
        for name in ("compounds", "repeat_names", "packed"):
            check_option(name, getattr(self, name), (True, False))
        if self.opening is not None:
            check_number("opening, unless None,", self.opening, 1, 2**31, whole=True)
        bundled = self.dictionary is None and self.user_dictionary is None
        form = CONTEXT_FORMAT if bundled else FEATURE_FORMAT
        return Tagger(form, form, self.dictionary, self.user_dictionary)

    def _excluded(self) -> np.ndarray:
        words = () if self.stop_words is None else self.stop_words
        if isinstance(words, str) and words == "auto":
            return _stop_table(_FUNCTION_WORDS)
        if isinstance(words, str) or not all(isinstance(word, str) for word in words):
            raise ValueError(f"stop_words must be 'auto', None or a list of str; got {words!r}.")
        return _stop_table(" ".join(words))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
