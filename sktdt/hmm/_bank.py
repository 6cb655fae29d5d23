"""Several fitted models that read the same sequences, checked and laid out once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ._batch import SequenceBatch
from ._checks import check_distributions, check_lengths, check_symbols
from ._layout import PaddedModel
from ._model import KViterbiHMM


class ModelBank:
    """Copies of several models, for many small calls. Later changes to the models are not seen.

    Parameters
    ----------
    models : list of KViterbiHMM
        Fitted, with the same number of symbols. The hooks of a subclass are not used.

    Examples
    --------
    >>> from sktdt.hmm import KViterbiHMM, ModelBank
    >>> bank = ModelBank([KViterbiHMM(1).fit(X) for X in ([0, 0, 0, 1], [0, 1, 1, 1])])
    >>> bank.prefix_log_likelihoods([1, 1]).round(2).tolist()
    [[-1.39, -2.77], [-0.29, -0.58]]
    """

    def __init__(self, models: Sequence[KViterbiHMM]) -> None:
        if not models:
            raise ValueError("models is empty.")
        self._n_symbols, self._models = models[0].n_features_, []
        for model in models:
            n = model.n_components
            start = check_distributions("startprob_", model.startprob_, (n,))
            trans = check_distributions("transmat_", model.transmat_, (n, n))
            table = check_distributions("emissionprob_", model.emissionprob_, (n, self._n_symbols))
            self._models.append(PaddedModel.pad(start, trans, table.T))

    def prefix_log_likelihoods(self, X: ArrayLike, lengths: ArrayLike | None = None) -> np.ndarray:
        """The first result of each model's `filter`.

        Parameters
        ----------
        X : array-like of shape (n_steps, 1) or (n_steps,)
        lengths : array-like of shape (n_sequences,), optional

        Returns
        -------
        ndarray of shape (n_models, n_steps)
        """
        symbols = check_symbols(X, self._n_symbols)
        batch = SequenceBatch(symbols, check_lengths(lengths, len(symbols)))
        return np.array([batch.prefixes(model) for model in self._models])
