"""Classifying stories by their events, explaining the result, and following unfinished stories."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._validation import check_number
from ._estimator import TrainedOnStories
from ._stories import END_SYMBOL, Stories, check_labels, check_stories, check_weights


class Explanation(NamedTuple):
    """How each class's HMM reads one story: table 3 of Wakabayashi and Miura.

    Attributes
    ----------
    states : DataFrame
        Each symbol's state on the best path. Rows are the symbols, and columns the classes.
    scores : DataFrame
        For each class, the HMM's `log_likelihood` over all paths, its `best_path_log_likelihood`,
        and the classifier's `probability`.

    Examples
    --------
    >>> from sktdt import SequenceTopicClassifier
    >>> model = SequenceTopicClassifier().fit([["盗まれた"], ["衝突した"]], ["事件", "事故"])
    >>> model.explain(["衝突した"]).scores["probability"].idxmax()
    '事故'
    """

    states: pd.DataFrame
    scores: pd.DataFrame


class SequenceTopicClassifier(TrainedOnStories):
    """Classify a story by its sequence of events, with one `KViterbiHMM` for each class.

    By default the HMMs' shape and smoothing are chosen on held-out training stories, and their
    likelihoods are refined: pooled with those of count models of the same sequences, with weights
    that minimise held-out log loss. `sktdt.baselines.paper_classifier` is the published method.

    Parameters
    ----------
    n_states : int or "auto", default="auto"
        The states of each class's HMM.
    topology : {"auto", "ergodic", "left-to-right"}, default="auto"
    smoothing : float from 0 to 1, or "auto", default="auto"
        The share of each state's emissions that follows the symbols' frequencies in all classes.
        0 is plain maximum likelihood, but for a floor that keeps scores finite.
    refine : bool, default=True
        If False, the class is that of the HMM with the highest likelihood times prior, and the
        probabilities are Bayes' rule on those, which is overconfident on long stories.
    paths : {"all", "best"}, default="all"
        Whether a story's likelihood is summed over all state paths, or that of the best one.
    class_prior : {"empirical", "uniform"}, dict or array-like, default="empirical"
        An array is in the order of `classes_`.
    n_iter : int or "auto", default="auto"
        The most iterations of Baum-Welch; "auto" is 5 for left-to-right models and 15 for ergodic.
    tol : float, default=0.01
        Baum-Welch stops when an iteration raises the log-likelihood by less.
    n_init : int, default=1
        The number of random starts of each HMM, of which the best is kept.
    n_jobs : int, default=None
        How many classes are trained at once. Results do not depend on it.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    hmms_ : list of KViterbiHMM
        In the order of `classes_`. Their emissions have a column for each of `symbols_`, and a
        last one for all unseen symbols, which favour no class.
    symbols_ : list
        "EOS" and the symbols seen in training.
    n_states_ : int
    topology_ : str
    smoothing_ : float
    class_prior_ : ndarray of shape (n_classes,)
    model_weights_ : dict
        The weight of each model that has a say in classifying a finished story.

    Examples
    --------
    >>> from sktdt import SequenceTopicClassifier
    >>> crime = ["盗まれた", "逮捕した", "起訴した", "EOS"]
    >>> accident = ["衝突した", "死亡した", "逮捕した", "EOS"]
    >>> model = SequenceTopicClassifier().fit([crime, accident] * 10, ["事件", "事故"] * 10)
    >>> model.predict([["盗まれた", "逃走した", "逮捕した", "EOS"]]).tolist()
    ['事件']
    >>> model.predict_next(["衝突した"]).index[0]
    '死亡した'
    """

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each story."""
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each story's class probabilities, of shape (n_stories, n_classes)."""
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The logarithms of `predict_proba`, which are always finite."""
        stories = self._encode(X)
        if not stories:
            return np.empty((0, len(self.classes_)))
        return self._model.log_proba(stories, self.paths)

    def decision_function(self, X: Any) -> np.ndarray:
        """`predict_log_proba`; for two classes, the log odds of the second."""
        scores = self.predict_log_proba(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. Unlike scikit-learn's `accuracy_score`, it takes labels of any type."""
        predicted = self.predict(X)
        if not len(predicted):
            raise ValueError("Accuracy needs at least one story.")
        labels = check_labels(y, len(predicted))
        right = [guess == label for guess, label in zip(predicted, labels, strict=True)]
        return float(np.average(right, weights=check_weights(sample_weight, len(labels))))

    def explain(self, story: Any) -> Explanation:
        """Each symbol's state under each class, and the likelihoods, for one list of symbols."""
        (symbols,) = check_stories([story])
        encoded = self._encode([symbols])
        events = _index([*symbols, END_SYMBOL][: len(encoded.symbols)], "event")
        best_scores, paths = zip(*(hmm.decode(encoded.symbols) for hmm in self.hmms_), strict=True)
        scores = {
            "log_likelihood": self._model.log_likelihoods(encoded, "all")[0],
            "best_path_log_likelihood": best_scores,
            "probability": np.exp(self._model.log_proba(encoded, self.paths)[0]),
        }
        classes = _index(self.classes_, "label")
        return Explanation(
            pd.DataFrame(np.transpose(paths), events, classes), pd.DataFrame(scores, classes)
        )

    def top_symbols(self, n: int = 5) -> pd.DataFrame:
        """The `n` likeliest symbols of each state: `label`, `state`, `symbol`, `probability`."""
        check_is_fitted(self)
        check_number("n", n, 1, whole=True)
        rows = [
            (label, state, self.symbols_[symbol], emissions[symbol])
            for label, hmm in zip(self.classes_.tolist(), self.hmms_, strict=True)
            for state, emissions in enumerate(hmm.emissionprob_[:, :-1])
            for symbol in np.argsort(-emissions, kind="stable")[:n]
        ]
        return pd.DataFrame(rows, columns=["label", "state", "symbol", "probability"])

    def unfold(self, story: Any) -> pd.DataFrame:
        """The class probabilities (columns) after each event (rows) of one story.

        The story is not taken to have ended: a final "EOS" is dropped, and none is added.
        """
        ((symbols,), encoded) = self._encode_unfinished([story])
        proba = self._model.follow(encoded)[0][:-1]
        return pd.DataFrame(proba, _index(symbols, "event"), _index(self.classes_, "label"))

    def predict_next(self, story: Any, n: int | None = 5) -> pd.Series:
        """The `n` likeliest next symbols of one unfinished story, with their probabilities.

        "EOS" among them is the story's end. With `n=None` all known symbols are listed, and what
        they lack of 1 is the chance of a symbol that training never saw.
        """
        encoded = self._encode_unfinished([story])[1]
        if n is not None:
            check_number("n", n, 1, whole=True)
        chances = self._model.next_symbol(encoded.symbols[:-1])[:-1]
        best = np.argsort(-chances, kind="stable")[:n]
        events = _index([self.symbols_[symbol] for symbol in best], "event")
        return pd.Series(chances[best], events, name="probability")

    def end_probability(self, X: Any) -> np.ndarray:
        """For each story, the chance that no event follows its last. A final "EOS" is ignored."""
        stories = self._encode_unfinished(X)[1]
        return self._model.forecasts(stories)[stories.lasts] if stories else np.empty(0)

    def perplexity(self, X: Any) -> float:
        """The perplexity of the stories' symbols, each predicted from those before it.

        The end counts as a symbol, and all unseen symbols count as one and the same.
        """
        stories = self._encode(X)
        if not stories:
            raise ValueError("Perplexity needs at least one story.")
        return float(np.exp(-np.log(self._model.forecasts(stories)).mean()))

    def _encode(self, X: Any) -> Stories:
        check_is_fitted(self)
        return self._alphabet.encode(check_stories(X))

    def _encode_unfinished(self, X: Any) -> tuple[list[list[Any]], Stories]:
        """Each story's events, and the stories with one end symbol after those."""
        check_is_fitted(self)
        events = [
            sample[:-1]
            if sample and isinstance(sample[-1], str) and sample[-1] == END_SYMBOL
            else sample
            for sample in check_stories(X)
        ]
        return events, self._alphabet.encode([[*sample, END_SYMBOL] for sample in events])


def _index(values: Any, name: str) -> pd.Index:
    return pd.Index(values, name=name, tupleize_cols=False)
