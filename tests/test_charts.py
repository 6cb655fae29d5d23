import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt._charts import usual_span

MONTH = list(range(30))


@pytest.mark.parametrize(
    ("usual", "wild"),
    [
        (MONTH, [-20_000]),
        (MONTH, [365 + 10]),
        (MONTH, [-20_000] * 3 + [800, 65_000]),
        ([0, 3], [65_000]),
        ([0] * 300, [-90]),
        ([0], []),
        ([0, 20_000], []),
        # A verdict two years on, and a trial that is a tenth of the articles.
        ([0, 0, 1, 3, 9, 700], []),
        (MONTH * 3 + list(range(400, 410)), []),
    ],
)
def test_only_a_few_dates_far_from_the_rest_are_wild(usual, wild):
    assert usual_span(np.array(wild + usual, float)) == (min(usual), max(usual))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-100_000, 100_000), min_size=1, max_size=40))
def test_the_span_keeps_the_middle_and_has_no_favourite_end(days):
    days = np.array(days, float)
    first, last = usual_span(days)
    assert first in days and last in days and first <= np.median(days) <= last
    assert usual_span(-days) == (-last, -first)
