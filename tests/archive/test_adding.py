"""An archive equals one detector, however it is fed, and is whole or untouched."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from sktdt import StoryDetector, baselines
from sktdt.archive import Archive
from sktdt.detection import SupervisedStoryDetector
from sktdt.io import ArticleFile
from sktdt.persistence import _detector_store, load, save
from tests.archive.common import NEWS, archive_of, dump


def assert_equals_the_detector(archive, detector):
    articles, expected = archive.articles(), detector.stories()
    assert articles.story_id.tolist() == detector.labels_.tolist()
    np.testing.assert_allclose(articles.probability, detector.probability_, atol=5.1e-4)
    assert articles.stage.tolist() == detector.stages().tolist()
    found = archive.stories().sort_values("story_id", ignore_index=True)
    for column in expected.columns.drop(["first_date", "last_date"]):
        assert found[column].tolist() == expected[column].tolist(), column
    pd.testing.assert_frame_equal(load(archive.path).explain(), detector.explain())


@pytest.mark.parametrize("cuts", [[], [1, 2, 70, 71, 120], range(10, 150, 10)])
@pytest.mark.parametrize("dropped", [[], ["date", "title", "id"]])
def test_any_mornings_equal_one_detector(cuts, dropped, monkeypatch):
    monkeypatch.setattr(_detector_store, "_PAGE_ROWS", 16)
    monkeypatch.setattr(ArticleFile.batches, "__defaults__", (40,))
    news, archive = NEWS.drop(columns=dropped), Archive()
    rows = [archive.add(news.iloc[part]).rows for part in np.split(np.arange(150), list(cuts))]
    detector, rows = StoryDetector().fit(news), pd.concat(rows)
    assert_equals_the_detector(archive, detector)
    assert rows.stage.tolist() == detector.stages(on_arrival=True).tolist()
    assert rows.new_story.tolist() == (~rows.story_id.duplicated()).tolist()


@pytest.mark.parametrize(
    "build",
    [
        lambda: StoryDetector().fit(NEWS[:80].sample(frac=1, random_state=0)),
        lambda: StoryDetector(tagger="passthrough").set_params(clusterer__linkage="single"),
        lambda: SupervisedStoryDetector(prior_strength=0.1).fit(NEWS[:80], NEWS.story[:80]),
        baselines.paper_detector,
    ],
)
def test_a_saved_detector_becomes_an_archive(build, tmp_path):
    detector = build()
    save(detector, tmp_path / "s")
    archive = archive_of(NEWS[80:110], NEWS[110:], path=tmp_path / "s")
    detector.partial_fit(NEWS[80:])
    assert archive.articles().story_id.tolist() == detector.labels_.tolist()
    loaded = load(tmp_path / "s")
    assert type(loaded) is type(detector)
    assert (
        loaded.partial_fit(NEWS[:9]).labels_.tolist()
        == detector.partial_fit(NEWS[:9]).labels_.tolist()
    )


def test_a_morning_loads_only_its_own_words(monkeypatch):
    archive, sizes = archive_of(NEWS[:149]), []
    save_detector = _detector_store.DetectorStore._save

    def spy(store, detector):
        sizes.append((len(detector.labels_), len(detector.vectorizer_.export_state()["columns"])))
        save_detector(store, detector)

    monkeypatch.setattr(_detector_store.DetectorStore, "_save", spy)
    archive.add(NEWS[149:])
    assert sizes == [(1, len(set(StoryDetector().read(NEWS[149:]).tokens[0])))]


def test_the_news_has_new_stories_and_then_those_that_moved():
    archive = archive_of(NEWS[:30])
    before, added = archive.stories().set_index("story_id"), archive.add(NEWS[25:60])
    news = added.news.set_index("story_id")
    assert (added.n_new, added.n_revised) == (30, 0)
    assert news.added.to_dict() == added.rows.story_id[5:].value_counts().to_dict()
    assert news.is_new.tolist() == sorted(~news.index.isin(before.index), reverse=True)
    moved = news[~news.is_new]
    assert moved.former_stage.tolist() == before.stage[moved.index].tolist() != moved.stage.tolist()


@pytest.mark.parametrize("n_before", [0, 60])
def test_an_interrupted_run_changes_nothing(n_before, tmp_path):
    archive = archive_of(*[NEWS[:n_before]] * bool(n_before), path=tmp_path / "s")
    before = {path: path.read_bytes() for path in tmp_path.glob("s*")}
    with pytest.raises(KeyboardInterrupt), archive.transaction():
        archive.add(NEWS)
        raise KeyboardInterrupt
    assert {path: path.read_bytes() for path in tmp_path.glob("s*")} == before


def test_a_failed_call_inside_a_transaction_is_undone_alone():
    archive = archive_of(NEWS[:20])
    with archive.transaction():
        archive.add(NEWS[20:40])
        with pytest.raises(ValueError, match="dates"):
            archive.add(NEWS[40:].drop(columns="date"))
    assert archive.add(NEWS).n_new == 110


def test_a_reader_never_sees_half_a_run(tmp_path):
    archive = archive_of(NEWS[:20], path=tmp_path / "s")
    with archive.transaction():
        archive.add(NEWS)
        assert (len(archive), len(Archive(tmp_path / "s"))) == (150, 20)
        # Reading in this process must not have dropped the writer's lock.
        script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
        other = subprocess.run([sys.executable, "-c", script, archive.path], capture_output=True)
        assert b"locked" in other.stderr
    assert len(Archive(tmp_path / "s")) == 150


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_after_pages_were_written_loses_nothing(tmp_path):
    archive = archive_of(NEWS[:20], path=tmp_path / "s")
    before, size = dump(archive), archive.path.stat().st_size
    script = """
import os, sys
from sktdt.archive import Archive
from sktdt.datasets import load_sample
from sktdt.persistence import _database
_database._CACHE_KIB = 8
with (archive := Archive(sys.argv[1])).transaction():
    archive.add(load_sample())
    os.kill(os.getpid(), 9)
"""
    assert (
        subprocess.run([sys.executable, "-c", script, archive.path]).returncode == -signal.SIGKILL
    )
    assert archive.path.stat().st_size > size
    assert len(archive) == 20 and dump(archive) == before
    assert archive.add(NEWS).rows.story_id.tolist() == StoryDetector().fit(NEWS).labels_.tolist()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-100],
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * 40_000 + data[48_192:],
        lambda data: data[:68] + bytes(4) + data[72:],
    ],
    ids=["empty", "end", "half", "overwritten", "foreign"],
)
def test_a_damaged_archive_is_refused_and_left(damage, tmp_path):
    archive = archive_of(NEWS[:20], path=tmp_path / "s")
    archive.path.write_bytes(damaged := damage(archive.path.read_bytes()))
    for call in (archive.stories, lambda: archive.add(NEWS), lambda: archive.merge(0, 1)):
        with pytest.raises(ValueError, match="is damaged or was not saved by sktdt"):
            call()
    assert archive.path.read_bytes() == damaged


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 99", "newer sktdt"),
        ("UPDATE pages SET data = zeroblob(length(data)) WHERE name = 'times'", "checksum"),
        ("UPDATE terms SET postings = x'ffffff7f00000000'", "damaged"),
    ],
)
def test_what_no_kernel_may_see_is_refused(statement, message):
    archive = archive_of(NEWS[:20])
    with closing(sqlite3.connect(archive.path)) as db, db:
        db.execute(statement)
    with pytest.raises(ValueError, match=message):
        archive.add(NEWS)


def test_save_does_not_replace_an_archive():
    archive = archive_of(NEWS[:20])
    with pytest.raises(ValueError, match="is an archive"):
        save(load(archive.path), archive.path)
    assert len(archive) == 20


def test_deleted_articles_leave_no_text_and_the_stream_goes_on():
    secret = NEWS[:30].copy()
    secret.loc[19, ["title", "text"]] += "ひみつのあいことばはxyzzyplugh"
    archive = archive_of(secret)
    archive.track([NEWS.id[20]])
    assert archive.select(search="あいことば")
    assert archive.delete([NEWS.id[19]], before=NEWS.date[3]) == 4
    assert archive.articles().id.tolist() == NEWS.id[3:30].drop(19).tolist()
    assert archive.stories()["size"].sum() == 26 and not archive.select(search="あいことば")
    assert NEWS.id[19] not in archive.timeline().id.tolist()
    data = archive.path.read_bytes()
    assert all(
        text.encode() not in data for text in ["あいことば", NEWS.title[19], NEWS.text[0][:30]]
    )
    assert (
        archive.add(NEWS[30:]).rows.story_id.tolist()
        == StoryDetector().fit(secret).partial_fit(NEWS[30:]).labels_[30:].tolist()
    )
