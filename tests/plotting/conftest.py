import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

mpl.use("agg")


@pytest.fixture(autouse=True)
def draw_and_close_figures(recwarn):
    """Every figure that a test makes must render, with a glyph for each of its letters."""
    yield
    try:
        for number in plt.get_fignums():
            plt.figure(number).draw_without_rendering()
    finally:
        plt.close("all")
    assert not [str(w.message) for w in recwarn if w.category in (UserWarning, RuntimeWarning)]
