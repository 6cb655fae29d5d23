"""TF-IDF for a stream: fixed width, and statistics that grow article by article."""

from copy import copy
from functools import lru_cache
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sktdt._arrays import Growing, saved_array
from sktdt._undo import whole_or_nothing
from sktdt._validation import check_number, check_option
from sktdt.text import _tfidf_kernels as kernels
from sktdt.text._tokens import Tokens, TokensLike, WordList, as_tokens, lead_weights

_TF_RULES = {"sublinear": kernels.SUBLINEAR, "paper": kernels.PAPER, "count": kernels.COUNT}
_IDF_RULES = {"documents": kernels.DOCUMENTS, "tokens": kernels.TOKENS, None: kernels.NO_IDF}


@lru_cache(maxsize=16)
def _lead_table(weight: float, length: float) -> np.ndarray:
    # Past 40 lengths the factor rounds to 1.
    return lead_weights(np.arange(int(40 * length)), weight, length)


@lru_cache(maxsize=4)
def _empty_matrix(n_rows: int, n_features: int) -> sparse.csr_matrix:
    matrix = sparse.csr_matrix((n_rows, n_features))
    matrix.has_sorted_indices = False
    return matrix


class ProbabilisticTfidf(TransformerMixin, BaseEstimator):
    """Weight token lists by TF times log 1/P(w), with P(w) learnt as the stream arrives.

    Words are hashed to columns, so the width is fixed and a word first seen after `fit` counts
    like any rare word.

    Parameters
    ----------
    tf : {"sublinear", "paper", "count"}, default="sublinear"
        For a word used f times in a row of F tokens and N distinct words: 1 + log f, the paper's
        (f + 1) / (F + N), or f.
    idf : {"documents", "tokens"} or None, default="documents"
        P(w) is max(df, 1) / (n + 40) over the n rows seen, but at most 0.5; or the paper's
        (f' + 1) / (F' + 1) over the F' tokens seen. None leaves IDF out.
    idf_power : float, default=1.25
        log 1/P(w) is raised to this power. Above 1, rare words, which tell one event from the next
        of its kind, weigh more. 1 is the usual IDF.
    lead_weight : float, default=10
        Extra weight for the title and lead: a word that first appears as token p is multiplied
        by 1 + lead_weight * exp(-p / lead_length).
    lead_length : float, default=50
        The length of the lead, in tokens.
    norm : "l2" or None, default="l2"
        Scale each row to unit length. For raw counts, give
        `tf="count", idf=None, lead_weight=0, norm=None`.
    incremental : bool, default=True
        False fixes P(w) at what the first batch gave, as the CMU baseline does.
    n_features : int, default=2**20
        The number of columns, at most 2**26.

    Attributes
    ----------
    n_documents_ : int
        The number of rows that P(w) was learnt from.

    Examples
    --------
    >>> from sktdt import ProbabilisticTfidf
    >>> tfidf = ProbabilisticTfidf().fit([["火災", "工場"], ["火災", "住宅"]])
    >>> rows = tfidf.transform([["工場", "再開"]])
    >>> rows.shape, rows.nnz
    ((1, 1048576), 2)
    >>> sorted(name for name in tfidf.get_feature_names_out() if name)
    ['住宅', '工場', '火災']
    """

    def __init__(
        self,
        *,
        tf: str = "sublinear",
        idf: str | None = "documents",
        idf_power: float = 1.25,
        lead_weight: float = 10,
        lead_length: float = 50,
        norm: str | None = "l2",
        incremental: bool = True,
        n_features: int = 2**20,
    ) -> None:
        self.tf = tf
        self.idf = idf
        self.idf_power = idf_power
        self.lead_weight = lead_weight
        self.lead_length = lead_length
        self.norm = norm
        self.incremental = incremental
        self.n_features = n_features

    @whole_or_nothing
    def fit(self, X: TokensLike, y: object = None) -> Self:
        """Learn P(w) from token lists, afresh.

        Parameters
        ----------
        X : list of list of str, or Tokens
        y : ignored

        Returns
        -------
        self
        """
        self._weigh(self._start(X), learn=True)
        return self

    def partial_fit(self, X: TokensLike, y: object = None) -> Self:
        """Add token lists to P(w). If this fails, the model stays as it was.

        Parameters
        ----------
        X : list of list of str, or Tokens
        y : ignored

        Returns
        -------
        self
        """
        self.partial_fit_transform(X)
        return self

    def transform(self, X: TokensLike) -> sparse.csr_matrix:
        """Weight token lists with P(w) as it stands.

        Parameters
        ----------
        X : list of list of str, or Tokens

        Returns
        -------
        csr_matrix of shape (n_rows, n_features)
        """
        return self._weigh(self._continue(X))

    @whole_or_nothing
    def fit_transform(self, X: TokensLike, y: object = None) -> sparse.csr_matrix:
        """`fit`, then `transform`.

        Parameters
        ----------
        X : list of list of str, or Tokens
        y : ignored

        Returns
        -------
        csr_matrix of shape (n_rows, n_features)
        """
        tokens = as_tokens(X)
        return self.fit(tokens).transform(tokens)

    @whole_or_nothing
    def partial_fit_transform(self, X: TokensLike, y: object = None) -> sparse.csr_matrix:
        """Add token lists to P(w), and weight each by itself and the rows before it.

        Parameters
        ----------
        X : list of list of str, or Tokens
        y : ignored

        Returns
        -------
        csr_matrix of shape (n_rows, n_features)
        """
        is_first = not hasattr(self, "n_documents_")
        tokens = self._start(X) if is_first else self._continue(X)
        if is_first or self.incremental:
            rows = self._weigh(tokens, arriving=True, learn=True)
        return rows if self.incremental else self._weigh(tokens)

    def transform_next(self, X: TokensLike) -> sparse.csr_matrix:
        """Weight each token list as `partial_fit_transform` would if it came next.

        Parameters
        ----------
        X : list of list of str, or Tokens

        Returns
        -------
        csr_matrix of shape (n_rows, n_features)
        """
        return self._weigh(self._continue(X), arriving=bool(self.incremental))

    def count(self, X: TokensLike) -> sparse.csr_matrix:
        """The raw count of each word, in its column. This needs no fit.

        Parameters
        ----------
        X : list of list of str, or Tokens

        Returns
        -------
        csr_matrix of shape (n_rows, n_features)
        """
        self._check_parameters()
        tokens = as_tokens(X)
        words = kernels.count_words(tokens.hashes, tokens.rows, int(self.n_features))
        return self._matrix(words, words.counts.astype(np.float64))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The first word learnt in each column, and "" for a column with none.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self)
        names = np.full(len(self._frequencies.values), "", dtype=object)
        names[self._word_columns.values] = self._words.tolist()
        return names

    def _start(self, X: TokensLike) -> Tokens:
        self._check_parameters()
        if not len(tokens := as_tokens(X)):
            raise ValueError("Cannot fit on no rows.")
        self._reset()
        return tokens

    def _continue(self, X: TokensLike) -> Tokens:
        if not hasattr(self, "n_documents_"):
            check_is_fitted(self)
        self._check_parameters(continuing=True)
        return as_tokens(X)

    def _check_parameters(self, continuing: bool = False) -> None:
        check_option("tf", self.tf, _TF_RULES)
        check_option("idf", self.idf, _IDF_RULES)
        check_option("norm", self.norm, ("l2", None))
        check_option("incremental", self.incremental, (True, False))
        check_number("idf_power", self.idf_power, 0, 10)
        check_number("lead_weight", self.lead_weight, 0, 1000)
        check_number("lead_length", self.lead_length, 1, 10_000)
        check_number("n_features", self.n_features, 1, 2**26, whole=True)
        if continuing and (self.idf, self.n_features) != self._fitted_with:
            raise ValueError("idf and n_features cannot change once rows are learnt; call fit.")

    def _reset(self) -> None:
        self._fitted_with = (self.idf, self.n_features)
        self._frequencies = Growing.zeros((self.n_features,), np.int64)
        self._total = 0
        self._words = WordList()
        self._word_columns = Growing.empty(np.int32)
        self.n_documents_ = 0

    def _weigh(
        self, tokens: Tokens, arriving: bool = False, learn: bool = False
    ) -> sparse.csr_matrix:
        """An `arriving` row counts in its own P(w); with `learn` it counts for later rows too."""
        words = kernels.count_words(tokens.hashes, tokens.rows, int(self.n_features))
        lead = _lead_table(float(self.lead_weight), float(self.lead_length))
        weights = kernels.term_weights(words, tokens.rows, _TF_RULES[self.tf], lead, kernels.LOGS)
        if learn:
            self._frequencies.keep(words.columns)
        rule = kernels.IdfRule(
            _IDF_RULES[self.idf], float(self.idf_power), arriving, learn, self.norm is not None
        )
        total, new_words = kernels.apply_idf(
            words, weights, self._frequencies.buffer, self._total, rule, kernels.LOGS
        )
        if learn:
            self._words.extend(tokens, words.firsts[new_words])
            self._word_columns.extend(words.columns[new_words])
            self._total, self.n_documents_ = total, self.n_documents_ + len(tokens)
        return self._matrix(words, weights)

    def _matrix(self, words: kernels.WordCounts, weights: np.ndarray) -> sparse.csr_matrix:
        # Filling an empty matrix skips SciPy's checks, which would double the cost of one row.
        matrix = copy(_empty_matrix(len(words.indptr) - 1, int(self.n_features)))
        matrix.data, matrix.indices = weights, words.columns.copy()
        matrix.indptr = words.indptr.astype(np.int32)
        matrix.sort_indices()
        return matrix

    def export_state(self) -> dict[str, Any]:
        """What was learnt, for `sktdt.persistence`.

        Returns
        -------
        dict
            Under the keys that docs/format.md describes.
        """
        self._check_parameters(continuing=True)
        columns = self._word_columns.values
        return {
            "columns": columns,
            "words": self._words.export(),
            "frequencies": self._frequencies.values[columns],
            "total": self._total,
            "n_documents": self.n_documents_,
        }

    @whole_or_nothing
    def import_state(self, state: dict[str, Any]) -> None:
        """The inverse of `export_state`.

        Parameters
        ----------
        state : dict
        """
        self._check_parameters()
        self._reset()
        self._words = WordList.restore(state["words"])
        self._total, self.n_documents_ = int(state["total"]), int(state["n_documents"])
        check_number("The saved total", self._total, 0, 2**62)
        shape = (len(self._words),)
        columns = saved_array(state, "columns", np.int32, shape, 0, self.n_features - 1)
        self._word_columns.extend(columns)
        self._frequencies.values[columns] = saved_array(
            state, "frequencies", np.int64, shape, 1, self._total
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        return tags
