import io
import zipfile

import numpy as np
import pytest

from sktdt import StoryDetector
from sktdt.datasets import load_sample
from sktdt.detection import SupervisedStoryDetector
from sktdt.io import ArticleFile
from sktdt.persistence import DetectionStream, load, save

NEWS = load_sample()


def add(stream, news, **options):
    with ArticleFile(io.BytesIO(news.to_csv(index=False).encode())) as file:
        return stream.add(file, **options)


def saved(stream, path):
    stream.save(path)
    with zipfile.ZipFile(path) as archive:
        return [archive.read(name) for name in archive.namelist()]


@pytest.mark.parametrize("n_before", [0, 60])
def test_a_file_is_added_whole_or_not_at_all(n_before, tmp_path):
    stream, untroubled = DetectionStream(StoryDetector()), DetectionStream(StoryDetector())
    path = tmp_path / "state"
    for each in (stream, untroubled) if n_before else ():
        add(each, NEWS[:n_before])
    before, done = saved(stream, path), []

    def interrupt_at_the_end(n_rows):
        done.append(n_rows)
        if sum(done) == len(NEWS):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        add(stream, NEWS, progress=interrupt_at_the_end)
    assert saved(stream, path) == before
    add(stream, NEWS)
    add(untroubled, NEWS)
    assert saved(stream, path) == saved(untroubled, path)


def test_a_supervised_detector_continues_with_its_weights(tmp_path):
    detector = SupervisedStoryDetector(prior_strength=0.1).fit(NEWS[:80], NEWS.story[:80])
    save(detector, tmp_path / "detector")
    loaded = load(tmp_path / "detector")
    assert type(loaded) is SupervisedStoryDetector
    assert loaded.weights_ == detector.weights_
    stream = DetectionStream.load(tmp_path / "detector")
    add(stream, NEWS[80:])
    expected = detector.partial_fit(NEWS[80:]).probability_
    np.testing.assert_array_equal(stream.estimator.probability_, expected)


def test_a_saved_stream_tells_revisions_from_other_articles_by_headline_and_date(tmp_path):
    stream = DetectionStream(StoryDetector())
    add(stream, NEWS[:30])
    stream.save(tmp_path / "state")
    stream = DetectionStream.load(tmp_path / "state")
    revised = NEWS[:12].assign(
        title="【訂正】" + NEWS.title[:12], text=NEWS.text[:12] + "訂正した。"
    )
    assert add(stream, revised).places.tolist() == list(range(12))
    assert len(add(stream, NEWS[30:39].assign(id=NEWS.id[:9].to_numpy())).new_rows) == 9
