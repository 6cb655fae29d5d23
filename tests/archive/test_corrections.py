import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt.detection import SupervisedStoryDetector
from tests.archive.common import NEWS, ROBBERY, archive_of, dump, follow_up, stories_by_id

pytestmark = pytest.mark.filterwarnings("ignore:.*far from all the others")
PLAIN = stories_by_id(archive_of(NEWS))
STORY, ARTICLE = PLAIN[ROBBERY.id.iloc[0]], ROBBERY.iloc[1]


def test_a_merge_lasts_leads_from_the_old_id_and_takes_later_articles():
    archive = archive_of(NEWS[:30])
    archive.name(STORY, "宝石")
    assert archive.merge("宝石", 0) == 0
    archive.add(NEWS)
    assert stories_by_id(archive).equals(PLAIN.replace(STORY, 0))
    (story,) = archive.stories(stories=[STORY]).itertuples()
    assert (story.story_id, story.name, story.size) == (0, "宝石", PLAIN.isin([0, STORY]).sum())
    assert archive.articles(stories=[0]).new_story.sum() == 1
    archive.undo()
    assert stories_by_id(archive).equals(PLAIN) and archive.select(
        search="宝石", stories=["宝石"]
    ) == [STORY]


@pytest.mark.parametrize("target", [None, 0])
def test_a_moved_article_takes_its_follow_ups_and_no_other(target):
    archive = archive_of(NEWS[:30])
    story = archive.move(ARTICLE.id, target)
    archive.add(follow_up(ARTICLE, "like it"))
    archive.add(follow_up(ROBBERY.iloc[0], "like the rest"))
    archive.add(NEWS[:30])
    found = stories_by_id(archive)
    assert set(found.index[found == story]) == {
        ARTICLE.id,
        "like it",
        *PLAIN.index[target == PLAIN],
    } - set(NEWS.id[30:])
    assert found["like the rest"] == STORY and set(archive.select(corrected=True)) == {story, STORY}
    archive.undo()
    assert (stories_by_id(archive)[[ARTICLE.id, "like it"]] == STORY).all()


def test_a_detached_story_keeps_an_id_that_no_later_story_gets():
    archive = archive_of(NEWS[:30])
    story = archive.detach(ARTICLE.id)
    rows = archive.add(NEWS[30:]).rows
    assert story == PLAIN[:30].max() + 1 and story not in rows.story_id[rows.new_story].tolist()
    archive.undo()
    assert stories_by_id(archive).equals(PLAIN + (story <= PLAIN))


def test_the_id_of_a_story_that_a_move_empties_still_leads_on():
    archive, sizes = archive_of(NEWS[:30]), PLAIN[:30].value_counts()
    lone = sizes.idxmin()
    archive.move(PLAIN.index[lone == PLAIN][0], STORY)
    assert archive.select(stories=[lone]) == [STORY]


@settings(derandomize=True, deadline=None, max_examples=12)
@given(
    st.lists(st.tuples(st.sampled_from("mdv"), st.integers(0, 29), st.integers(0, 29)), max_size=5),
    st.randoms(),
)
def test_against_a_dict_and_undone_in_any_order(edits, random):
    archive, expected = archive_of(NEWS[:30]), PLAIN[:30].copy()
    tables = {name: dump(archive)[name] for name in ("articles", "stories")}
    for action, first, second in edits:
        one, other = expected.iloc[first], expected.iloc[second]
        if action == "d" and (expected == one).sum() > 1:
            expected.iloc[first] = archive.detach(NEWS.id[first])
        elif action == "v" and one != other:
            expected.iloc[first] = archive.move(NEWS.id[first], other)
        elif action == "m" and one != other:
            expected[expected.isin([one, other])] = archive.merge(one, other)
        assert stories_by_id(archive).equals(expected)
        assert (
            archive.stories().set_index("story_id")["size"].to_dict()
            == expected.value_counts().to_dict()
        )
    numbers = [correction["correction"] for correction in archive.corrections()]
    for number in random.sample(numbers, len(numbers)):
        archive.undo(number)
    assert {name: dump(archive)[name] for name in tables} == tables


def test_corrected_stories_are_labels_for_fitting():
    archive = archive_of(NEWS[:60])
    archive.detach(ARTICLE.id)
    archive.merge(0, 1)
    labelled = archive.articles(corrected=True)
    assert labelled.story_id.nunique() == 3
    assert len(SupervisedStoryDetector().fit(labelled, labelled.story_id).labels_) == len(labelled)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda archive: archive.merge(0, 999), "no story '999'"),
        (lambda archive: archive.merge(0, 0), "one story already"),
        (lambda archive: archive.detach("nothing"), "no article with the id 'nothing'"),
        (
            lambda archive: archive.detach(NEWS.id[0]),
            r"2 articles have the id .* article:31 \(2024",
        ),
        (lambda archive: archive.move(NEWS.id[1], 0), "in story 0 already"),
        (lambda archive: archive.name(0, "12"), "taken for a story's id"),
        (lambda archive: archive.reject(NEWS.id[1]), "not in any timeline"),
        (lambda archive: archive.undo(), "no correction to undo"),
        (lambda archive: archive.track(query="存在しない語"), "No article has the words"),
    ],
)
def test_a_slip_changes_nothing(call, message):
    archive = archive_of(pd.concat([NEWS[:30], NEWS[40:41].assign(id=NEWS.id[0])]))
    before = archive.path.read_bytes()
    with pytest.raises(ValueError, match=message):
        call(archive)
    assert archive.path.read_bytes() == before
