import pandas as pd
import pytest

from sktdt import StoryTracker
from sktdt.archive import _tracks
from tests.archive.common import NEWS, ROBBERY, archive_of, follow_up, stories_by_id

pytestmark = pytest.mark.filterwarnings("ignore:.*far from all the others")
FIRE = NEWS[NEWS.story == "山林火災"]


def test_forward_it_is_the_estimator():
    start = ROBBERY.index[1] + 1
    tracker = StoryTracker().fit(NEWS[:start], NEWS.story[:start] == "宝石店強盗")
    expected = tracker.track(NEWS[start:]).drop(columns=["story", "article"])
    found = archive_of(NEWS).track(ROBBERY.id[:2])
    pd.testing.assert_frame_equal(found[expected.columns], expected)


@pytest.mark.parametrize("seed", [0, 4, -1])
def test_the_whole_story_is_found_from_any_article(seed):
    assert archive_of(NEWS).track([ROBBERY.id.iloc[seed]]).id.tolist() == ROBBERY.id.tolist()


def test_from_words_or_a_detected_story():
    archive = archive_of(NEWS)
    assert archive.track(query="銀嶺堂 判決").id.tolist() == ROBBERY.id.tolist()
    archive.name(stories_by_id(archive)[FIRE.id.iloc[0]], "山火事")
    assert archive.track(story="山火事").query("found_by == 'seed'").id.tolist() == FIRE.id.tolist()
    assert list(archive.tracks()) == ["銀嶺堂 判決", "山火事"]


def test_mornings_batches_and_other_tracks_change_nothing(monkeypatch):
    seeds = {"robbery": ROBBERY.id[2:4], "fire": FIRE.id[:1]}
    alone = [archive_of(NEWS).track(ids, name=name, threshold=0.02) for name, ids in seeds.items()]
    monkeypatch.setattr(_tracks, "_PLACES_AT_ONCE", 7)
    archive = archive_of(NEWS[:30])
    for (name, ids), end in zip(seeds.items(), (70, 150), strict=True):
        archive.track(ids, name=name, threshold=0.02)
        archive.add(NEWS[:end])
    pd.testing.assert_frame_equal(archive.timeline(), pd.concat(alone, ignore_index=True))


def test_a_running_track_takes_more_seeds_and_a_new_threshold():
    archive = archive_of(NEWS)
    archive.track(ROBBERY.id[:1])
    assert set(archive.track(FIRE.id[:1]).id) >= {ROBBERY.id.iloc[0], FIRE.id.iloc[0]}
    assert archive.track(threshold=1).id.tolist() == [FIRE.id.iloc[0], ROBBERY.id.iloc[0]]
    assert archive.tracks() == {"story": 1}
    archive.untrack("story")
    assert not archive.tracks()


def test_a_rejection_lasts_takes_its_follow_ups_and_can_be_undone():
    archive, article = archive_of(NEWS[:60]), ROBBERY.iloc[2]
    archive.track(ROBBERY.id[:2])
    assert archive.reject(article.id) == ["story"]
    archive.add(follow_up(article, "like it"))
    for threshold in (None, 0.3):
        found = set(archive.track(threshold=threshold).id)
        assert found.isdisjoint([article.id, "like it"]) and len(found) > 4
    archive.undo()
    assert {article.id, "like it"} <= set(archive.timeline().id)


def test_the_last_seed_cannot_be_rejected():
    archive = archive_of(NEWS[:30])
    before = archive.track(ROBBERY.id[:1])
    with pytest.raises(ValueError, match="would have no seed"):
        archive.reject(ROBBERY.id.iloc[0])
    pd.testing.assert_frame_equal(archive.timeline(), before)


def test_a_track_outlives_its_seeds():
    archive = archive_of(NEWS)
    archive.track(ROBBERY.id[:2])
    archive.reject(ROBBERY.id.iloc[1])
    archive.delete(before=ROBBERY.date.iloc[2])
    assert archive.timeline().id.tolist() == ROBBERY.id[2:].tolist()
