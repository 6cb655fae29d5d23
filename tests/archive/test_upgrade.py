"""The states of release 0.1.0 open whole."""

import json
import shutil

import pandas as pd
import pytest
from click.testing import CliRunner

from sktdt import StoryTracker
from sktdt.archive import Archive
from sktdt.cli import main
from sktdt.persistence import load, save
from tests.persistence.released import FOLDER, NEWS
from tests.persistence.test_version1_tracking import with_thresholds

STORED = json.loads((FOLDER / "facts.json").read_text("utf-8"))
# Every old article again, and a reprint of a seed under a new id.
NEXT_EXPORT = pd.concat([NEWS, NEWS[2:3].assign(id="n7", date="2024-04-07")])


def opened(name, folder):
    return Archive(shutil.copy(FOLDER / f"{name}.sktdt", folder / "state"))


def test_a_reader_finds_the_headlines_and_leaves_the_file(tmp_path):
    archive, labels = opened("detection_stream", tmp_path), STORED["detection_stream"]["labels_"]
    articles = archive.articles()
    assert (articles.title.tolist(), articles.story_id.tolist()) == (NEWS.title.tolist(), labels)
    assert articles.date.tolist() == pd.to_datetime(NEWS.date).tolist()
    assert archive.select(search="予算") == [labels[0]]
    assert archive.path.read_bytes() == (FOLDER / "detection_stream.sktdt").read_bytes()


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_old_articles_are_known_and_get_their_texts(dropped, tmp_path):
    archive, labels = opened("detection_stream", tmp_path), STORED["detection_stream"]["labels_"]
    added = archive.add(NEXT_EXPORT.drop(columns=dropped))
    assert (added.n_new, added.rows.story_id.tolist()) == (1, [*labels, labels[2]])
    assert archive.articles().text.tolist() == NEXT_EXPORT.text.tolist()
    assert load(archive.path).labels_.tolist() == [*labels, labels[2]]


def test_old_articles_are_corrected_and_followed_by_their_ids(tmp_path):
    archive = opened("detection_stream", tmp_path)
    assert NEWS.title[1] in archive.track(["n3"], threshold=0.1).headline.tolist()
    story = archive.detach("n3")
    assert archive.articles().story_id[2] == story


def test_a_tracking_state_goes_on_with_its_timeline(tmp_path):
    archive, old = opened("tracking_stream", tmp_path), load(FOLDER / "tracking_stream.sktdt")
    assert archive.timeline().probability.tolist() == old.timeline().probability.tolist()
    assert archive.add(NEXT_EXPORT).n_new == 1
    timeline = archive.track(["n2", "n3"], name="fire")
    assert timeline.title.tolist() == [*STORED["tracking_stream"]["headline"], NEWS.title[2]]
    assert timeline.probability.tolist() == old.track(NEXT_EXPORT[-1:]).probability.tolist()


def test_a_tracker_that_an_archive_cannot_follow_is_left(tmp_path):
    save(StoryTracker(block_size=5).fit(NEWS), tmp_path / "state")
    with pytest.raises(ValueError, match=r"block_size=5.*Continue it in Python"):
        Archive(tmp_path / "state").add(NEXT_EXPORT)
    assert load(tmp_path / "state").n_articles_ == len(NEWS)


def test_the_threshold_of_a_version_1_state_keeps_its_meaning(tmp_path):
    converted = with_thresholds(tmp_path / "state", 0.4, 0.15).threshold_
    assert converted != 0.4
    for threshold, expected in [(0.4, converted), (0.4, converted), (0.05, 0.05)]:
        arguments = ["track", "--state", str(tmp_path / "state"), "--threshold", str(threshold)]
        assert ("matching probability" in CliRunner().invoke(main, arguments).stderr) == (
            threshold == 0.4
        )
        assert Archive(tmp_path / "state").tracks() == {"fire": expected}
