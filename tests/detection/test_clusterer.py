import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from sktdt import OnlineTopicClusterer
from sktdt.detection import default_weights
from sktdt.metrics import bcubed_f1
from sktdt.persistence import load, save
from tests.detection.reference import learned_pass, paper_pass, single_pass, unit
from tests.interruptions import assert_whole_or_nothing

LINKAGES = ["average", "centroid", "single", "complete"]
SEEDS = st.integers(0, 2**31)


def stream(seed, n_rows=60, width=40, signed=False):
    rng = np.random.default_rng(seed)
    topics = rng.random((8, width)) * (rng.random((8, width)) < 0.2)
    X = topics[rng.integers(8, size=n_rows)] * (rng.random((n_rows, width)) < 0.8)
    X = X * rng.uniform(0.5, 1.5, X.shape)
    X += rng.uniform(-signed, 1, X.shape) * (rng.random(X.shape) < 0.08)
    X[rng.random(n_rows) < 0.05] = 0
    return X, np.cumsum(rng.integers(0, 3, n_rows) ** 3).astype(float)


@pytest.mark.parametrize("linkage", LINKAGES)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    seed=SEEDS,
    threshold=st.sampled_from([0.1, 0.35, 0.6]),
    decay=st.sampled_from([0, 1.5]),
    time_scale=st.sampled_from(["auto", 4.0, 5000.0]),
    container=st.sampled_from([np.asarray, sparse.csr_array, sparse.coo_matrix]),
    signed=st.booleans(),
)
def test_index_equals_brute_force(linkage, seed, threshold, decay, time_scale, container, signed):
    X, times = stream(seed, 80, signed=signed)
    params = {"linkage": linkage, "decay": decay, "time_scale": time_scale}
    found = OnlineTopicClusterer(threshold, **params).fit(container(X), timestamps=times)
    labels, novelty = single_pass(X, times, threshold, **params)
    assert found.labels_.tolist() == labels
    assert found.novelty_ == pytest.approx(novelty, abs=1e-5)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(
    seed=SEEDS,
    threshold=st.sampled_from([0.1, 0.38, 0.7]),
    decay=st.sampled_from([0, 1, 2.5]),
    time_scale=st.sampled_from(["auto", 4.0]),
    width=st.sampled_from([40, 150]),
)
def test_the_learned_decision_equals_its_formulas(seed, threshold, decay, time_scale, width):
    X, times = stream(seed, 120, width)
    # Stories that come together, and words enough that no two articles tie.
    X = X[np.count_nonzero(X, axis=1) != 1]
    X[30:70] = X[30] * np.random.default_rng(seed).uniform(0.2, 1, X[30:70].shape) + 0.3 * X[30:70]
    X[-1], times = X[5], times[: len(X)]
    found = OnlineTopicClusterer(threshold, decay=decay, time_scale=time_scale)
    found.fit(sparse.csr_array(X), timestamps=times)
    weights = default_weights()["dated"]
    labels, probabilities, nearest = learned_pass(X, times, threshold, weights, decay, time_scale)
    assert found.labels_.tolist() == labels
    assert found.probability_ == pytest.approx(probabilities, abs=1e-4)
    assert found.evidence()[0].tolist() == nearest


def test_the_deciding_columns_are_the_greatest_terms():
    X = stream(3, 40, 150)[0]
    found, X = OnlineTopicClusterer().fit(X), np.array([unit(row) for row in X])
    nearest, columns = found.evidence()
    for row in np.flatnonzero(nearest >= 0):
        terms = X[row] * X[:row][found.labels_[:row] == found.labels_[nearest[row]]].sum(axis=0)
        expected = np.argsort(-terms)[: min(np.count_nonzero(terms), 8)]
        assert columns[row][columns[row] >= 0].tolist() == expected.tolist()


def test_embeddings_are_compared_by_cosine_and_words_by_the_decision():
    embeddings = np.random.default_rng(0).standard_normal((5, 16))
    assert OnlineTopicClusterer().fit(embeddings).linkage_ == "average"
    assert OnlineTopicClusterer().fit(np.vstack([0 * embeddings, embeddings])).linkage_ == "average"
    assert OnlineTopicClusterer().fit(stream(0, signed=True)[0]).linkage_ == "learned"


@pytest.mark.parametrize("weights", [{}, {"undated": {"join": {"bias": 1}}}, "default"])
def test_incomplete_weights_are_refused(weights):
    with pytest.raises(ValueError, match="default_weights"):
        OnlineTopicClusterer(weights=weights).fit(np.eye(2))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(seed=SEEDS, threshold=st.sampled_from([0.8, 0.85, 0.9, 0.95]))
def test_paper_rule_equals_its_printed_formulas(seed, threshold):
    counts = np.round(4 * stream(seed, 25)[0])
    counts = counts[np.count_nonzero(counts, axis=1) > 1]
    found = OnlineTopicClusterer(threshold, linkage="paper").fit(sparse.csr_array(counts))
    labels, novelty = paper_pass(counts, threshold)
    assert found.labels_.tolist() == labels
    assert found.novelty_ == pytest.approx(novelty, abs=1e-9)


def test_paper_rule_refuses_weighted_rows_and_long_streams():
    with pytest.raises(ValueError, match=r"Row 1 is weighted"):
        OnlineTopicClusterer(linkage="paper").fit([[1, 2], [0.5, 1]])
    with pytest.raises(ValueError, match="at most 10,000"):
        OnlineTopicClusterer(linkage="paper").fit(np.ones((10_001, 2)))


@pytest.mark.parametrize("linkage", [*LINKAGES, "learned", "paper"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_batches_pickles_and_saves_change_nothing(linkage, container, tmp_path):
    X, times = stream(1)
    X = container(np.round(4 * X))
    params = {"linkage": linkage, "threshold": {"paper": 0.85, "learned": 0.6}.get(linkage, 0.3)}
    whole = OnlineTopicClusterer(**params).fit(X, timestamps=times)
    pieces = OnlineTopicClusterer(**params).partial_fit(X[:1], timestamps=times[:1])
    pieces = pickle.loads(pickle.dumps(pieces)).partial_fit(X[1:30], timestamps=times[1:30])
    save(pieces, tmp_path / "state")
    pieces = load(tmp_path / "state")
    for row in range(30, 60):
        one, when, before = X[[row]], times[[row]], pieces.n_stories_
        expected = whole.labels_[row] if whole.labels_[row] < before else -1
        assert pieces.predict(one, timestamps=when).tolist() == [expected]
        pieces.partial_fit(one, timestamps=when)
    assert 3 < whole.n_stories_ < 55
    assert pieces.labels_.tolist() == whole.labels_.tolist()
    assert pieces.novelty_.tolist() == whole.novelty_.tolist()


def test_rows_are_taken_by_date_and_labelled_in_input_order():
    dates = ["2020-03-01", "2020-01-01", "2020-02-01"]
    clusterer = OnlineTopicClusterer().fit(np.eye(3), timestamps=dates)
    assert clusterer.labels_.tolist() == [2, 0, 1]
    late = clusterer.partial_fit(np.eye(3)[:1], timestamps=pd.to_datetime(["2019-01-01"]))
    assert late.labels_.tolist() == [2, 0, 1, 2]


def test_the_unit_of_time_does_not_matter():
    X, times = stream(2, 200)
    days = OnlineTopicClusterer(0.3).fit_predict(X, timestamps=times)
    assert (OnlineTopicClusterer(0.3).fit_predict(X, timestamps=times * 86_400) == days).all()
    assert (OnlineTopicClusterer(0.3, decay=0).fit_predict(X) != days).any()


def noise(n_rows, rng):
    """Rows with 5 of 50 common words and 20 of their own."""
    common, rare = rng.integers(50, size=(n_rows, 5)), rng.integers(50, 2**20, size=(n_rows, 20))
    columns = np.hstack([common, rare]).ravel()
    weights = np.tile([0.2] * 5 + [1.0] * 20, n_rows)
    return sparse.csr_array((weights, columns, np.arange(n_rows + 1) * 25), (n_rows, 2**20))


def test_a_clear_match_rejoins_much_later_but_a_weak_one_does_not():
    X, fresh = noise(6000, np.random.default_rng(0)), noise(1, np.random.default_rng(1))
    clusterer = OnlineTopicClusterer().fit(X)
    assert clusterer.predict(X[[0]] + fresh).tolist() == [0]
    assert clusterer.predict(0.15 * X[[0]] + fresh).tolist() == [-1]
    assert clusterer.predict(0.15 * X[[-1]] + fresh).tolist() == [clusterer.labels_[-1]]


def test_the_lists_of_common_words_stay_short():
    X = noise(3000, np.random.default_rng(0))
    lengths = [
        OnlineTopicClusterer(exhaustive=flag).fit(X).export_state()["index"]["lengths"].max()
        for flag in (False, True)
    ]
    assert lengths[0] == 64 < 250 < lengths[1]


def test_a_bag_of_words_made_dense_is_still_indexed_by_word():
    X = noise(3, np.random.default_rng(0))[[0, 1, 2, 0]]
    clusterer = OnlineTopicClusterer().fit(X.toarray())
    assert clusterer.labels_.tolist() == [0, 1, 2, 0]
    assert not clusterer.export_state()["index"]["dense"]


def test_an_old_embedding_is_found_beyond_the_recent_ones():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((5000, 96))
    clusterer = OnlineTopicClusterer(0.6).fit(X)
    found = clusterer.predict(X[:100] + 0.4 * rng.standard_normal((100, 96)))
    assert clusterer.n_stories_ == 5000
    assert (found == np.arange(100)).mean() > 0.97


@pytest.mark.parametrize("linkage", [*LINKAGES, "learned"])
@pytest.mark.parametrize("size", [1e-200, 1, 1e200])
def test_duplicates_stay_together_and_empty_rows_alone(linkage, size):
    X = sparse.vstack([noise(1, np.random.default_rng(0)) * size] * 1500)
    X = sparse.vstack([X, sparse.csr_array((2, 2**20))])
    labels = OnlineTopicClusterer(1.0, linkage=linkage).fit_predict(X)
    assert labels.tolist() == [0] * 1500 + [1, 2]


def test_cohesion_by_hand():
    X = np.array([[1, 1, 1, 0, 0], [1, 1, 0, 0, 0], [0, 0, 1, 2, 0], [0, 0, 0, 0, 1]])
    table = OnlineTopicClusterer(0.5).fit(X).cohesion(X)
    assert table["size"].tolist() == [2, 1, 1]
    assert table["density"].tolist() == pytest.approx([2 / 3, 0, 0])
    assert table["centrality"].tolist() == pytest.approx([1 / 12, 1 / 12, 0])
    assert table["cohesion"].tolist() == pytest.approx([3 / 8, 1 / 24, 0])


def test_score_continues_on_a_copy():
    clusterer = OnlineTopicClusterer().fit(np.eye(3)[:1])
    assert clusterer.score(np.eye(3)[[1, 1, 2, 0]], ["a", "a", "b", None]) == 1
    assert clusterer.score(np.eye(3)[[1, 2]], ["a", "a"]) == pytest.approx(2 / 3)
    assert clusterer.labels_.tolist() == [0]


@pytest.mark.parametrize(
    ("X", "timestamps", "message"),
    [
        ([[1, 0], [np.nan, 1]], [3, 4], "Row 1 holds NaN"),
        ([[1, 0], [0, 1]], [3, np.nan], "Row 1.*missing"),
        ([[1, 0], [0, 1]], ["2020-01-01", "soon"], "Row 1"),
        ([[1, 0], [0, 1]], [3], "one timestamp for each"),
        ([[1, 0], [0, 1]], None, "began with dates"),
        ([[1, 0, 0]], [3], "features"),
        (["raw text"], [3], "StoryDetector"),
    ],
)
def test_a_failed_batch_changes_nothing(X, timestamps, message):
    clusterer = OnlineTopicClusterer().fit([[1, 0]], timestamps=[1])
    before = pickle.dumps(deepcopy(clusterer))
    with pytest.raises(ValueError, match=message):
        clusterer.partial_fit(X, timestamps=timestamps)
    assert pickle.dumps(deepcopy(clusterer)) == before


@pytest.mark.parametrize("key", ["owners", "columns", "article_stories", "lengths", "positions"])
def test_a_damaged_index_never_reaches_the_kernel(key):
    state = OnlineTopicClusterer().fit(sparse.csr_array(stream(0)[0])).export_state()
    state["index"][key] = state["index"][key] + 1000
    with pytest.raises(ValueError, match=key):
        OnlineTopicClusterer().import_state(state)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"mode": "retrospective"},
        {"linkage": "average"},
        {"linkage": "single"},
        {"linkage": "paper", "threshold": 0.9},
    ],
)
def test_an_interrupted_update_changes_nothing(params):
    X, times = stream(4)
    X = np.round(4 * X)
    clusterer = OnlineTopicClusterer(**params).fit(X[:40], timestamps=times[:40])

    def update(model):
        model.partial_fit(X[40:], timestamps=times[40:])

    assert_whole_or_nothing(clusterer, update, 25)


def test_dates_and_numbers_do_not_mix():
    clusterer = OnlineTopicClusterer().fit([[1, 0]], timestamps=["2024-05-01"])
    for method in (clusterer.predict, clusterer.partial_fit):
        with pytest.raises(ValueError, match="dates throughout"):
            method([[1, 0]], timestamps=[1714521600])


def counts_of_stories(seed, n_rows=300):
    """Stories of five, whose own words are drowned by common ones."""
    rng, stories = np.random.default_rng(seed), np.arange(n_rows) // 5
    own = 500 + 25 * stories[:, None] + rng.integers(25, size=(n_rows, 25))
    words = np.hstack([own, np.minimum(rng.zipf(1.2, (n_rows, 70)), 499)])
    return np.array([np.bincount(row, minlength=500 + 5 * n_rows) for row in words]), stories


@settings(derandomize=True, deadline=None, max_examples=5)
@given(seed=SEEDS, scale=st.sampled_from([1.0, 0.037]), cut=st.integers(1, 298))
def test_plain_counts_get_the_idf_of_their_arrival(seed, scale, cut, tmp_path_factory):
    counts, _ = counts_of_stories(seed)
    counts = counts[(counts > 0).sum(axis=1) >= 30]
    so_far = np.arange(1, len(counts) + 1)[:, None] + 40
    weighed = counts * np.log(np.maximum(so_far / (counts > 0).cumsum(axis=0).clip(1), 2))
    # A nudge keeps these from being taken for counts again.
    expected = OnlineTopicClusterer().fit(
        weighed + 1e-3 * (weighed == weighed.max(axis=1)[:, None])
    )
    path = tmp_path_factory.mktemp("counts") / "saved"
    save(OnlineTopicClusterer().fit(scale * counts[:cut]), path)
    found = load(path).partial_fit(scale * counts[cut:-1])
    assert found.predict(counts[-1:])[0] in (expected.labels_[-1], -1)
    assert found.partial_fit(counts[-1:]).probability_ == pytest.approx(
        expected.probability_, abs=1e-3
    )


def test_common_words_do_not_merge_rows_of_counts():
    counts, stories = counts_of_stories(0, 1000)
    counts[:, [1, 499]] //= 5
    assert bcubed_f1(stories, OnlineTopicClusterer().fit_predict(counts)) > 0.9
    assert bcubed_f1(stories, OnlineTopicClusterer(linkage="average").fit_predict(counts)) < 0.7
