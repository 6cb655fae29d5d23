import subprocess
import sys

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from matplotlib.text import Text

from sktdt.plotting import DetCostDisplay, HMMDisplay, StoriesDisplay, UnfoldingDisplay
from sktdt.plotting._style import shorten

DRAW = [
    lambda word, ax: StoriesDisplay.from_predictions([word], ax=ax),
    lambda word, ax: HMMDisplay.from_predictions([1], [[1]], [[1]], symbols=[word], ax=ax),
    lambda word, ax: DetCostDisplay.from_predictions([0, 1], [0, 1], name=word, ax=ax),
    lambda word, ax: UnfoldingDisplay(pd.DataFrame([[1.0]], [word], [word])).plot(ax),
]


@pytest.mark.parametrize("draw", DRAW)
@pytest.mark.parametrize("word", [r"円安 $\bad{$", "_下線"])
def test_users_words_are_drawn_as_they_are_on_the_given_axes(draw, word):
    figure, ax = plt.subplots()
    display = draw(word, ax)
    assert display.ax_ is ax and display.figure_ is figure
    ax.set_title("日本語の題")
    figure.draw_without_rendering()
    assert any(word in text.get_text() for text in figure.findobj(Text))


def test_drawing_leaves_rcparams_alone():
    script = """
import matplotlib as mpl
mpl.use("agg")
before = dict(mpl.rcParams)
from sktdt.plotting import StoriesDisplay
StoriesDisplay.from_predictions(["火事"]).figure_.draw_without_rendering()
assert dict(mpl.rcParams) == before
"""
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", script], check=True)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("あいうえ", "あいうえ"), ("あいうえお", "あいう…"), ("a\n\tb\0\ud800", "a b"), ("", "")],
)
def test_shorten_gives_one_printable_line(text, expected):
    assert shorten(text, 8) == expected
