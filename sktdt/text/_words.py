"""Words on their way to becoming nouns and compounds, as MeCab or the skimmer found them."""

from typing import NamedTuple

import numpy as np

# The role of a word in a compound.
OTHER, NOUN, NAME, COUNTER, AFFIX, NUMERAL, LATIN = range(7)


class Words(NamedTuple):
    """Word `i` is `characters[ends[i]:ends[i + 1]]`, in lower case.

    `joined` tells whether it touches the word before it.
    """

    characters: np.ndarray
    ends: np.ndarray
    roles: np.ndarray
    joined: np.ndarray
