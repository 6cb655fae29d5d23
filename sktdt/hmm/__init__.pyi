from ._inference import Counts as Counts
from ._inference import expected_counts as expected_counts
from ._inference import forward_filter as forward_filter
from ._inference import k_viterbi as k_viterbi
from ._inference import log_likelihoods as log_likelihoods
from ._inference import posteriors as posteriors
from ._inference import viterbi as viterbi
from ._model import KViterbiHMM as KViterbiHMM
