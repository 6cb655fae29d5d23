"""The thresholds of trackers saved in format version 1."""

import json
import zipfile

import numpy as np
import pytest

from sktdt import StoryTracker
from sktdt.persistence import load, save
from tests.persistence.released import FOLDER, NEWS


def with_thresholds(path, own, of_the_part):
    """The saved tracking stream, as if it had been started with these."""
    with (
        zipfile.ZipFile(FOLDER / "tracking_stream.sktdt") as old,
        zipfile.ZipFile(path, "w") as new,
    ):
        for name in old.namelist():
            contents = old.read(name)
            if name == "manifest.json":
                manifest = json.loads(contents)
                saved = manifest["estimator"]["estimator"]
                saved["params"]["threshold"] = own
                saved["state"]["tracker"]["estimator"]["params"]["threshold"] = of_the_part
                contents = json.dumps(manifest)
            new.writestr(name, contents)
    return load(path)


@pytest.mark.parametrize(
    ("own", "of_the_part", "expected"),
    [(None, 0.12, None), (0.12, 0.3, None), (0.4, 0.12, 0.35), (None, 0.05, 0.0085)],
)
def test_a_score_threshold_becomes_a_probability(tmp_path, own, of_the_part, expected):
    tracker = with_thresholds(tmp_path / "old", own, of_the_part)
    assert tracker.threshold == expected
    assert tracker.threshold_ == (expected or StoryTracker().fit(["火災"]).threshold_)
    assert tracker.trackers_[0].threshold == 0.12


def test_an_upgraded_tracker_has_probabilities_and_saves_whole(tmp_path):
    tracker = load(FOLDER / "tracking_stream.sktdt")
    assert tracker.timeline()["probability"].between(0.9, 1).all()
    save(tracker, tmp_path / "new")
    margins = tracker.decision_function(NEWS[3:])
    assert (margins[:, 0] > 0).tolist() == [False, True, False]
    np.testing.assert_array_equal(load(tmp_path / "new").decision_function(NEWS[3:]), margins)
