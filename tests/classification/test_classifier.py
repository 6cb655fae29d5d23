import copy
import enum
import itertools
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

from sktdt import KViterbiHMM, SequenceTopicClassifier
from sktdt.baselines import paper_classifier
from sktdt.classification import _contexts, _estimator, _model
from sktdt.persistence import load, save
from sktdt.text import as_tokens
from tests.classification.reference import staged_stories

X, y = staged_stories(50, seed=0)
X_TEST, Y_TEST = staged_stories(100, seed=1)
CONFIGURATIONS = {
    "default": SequenceTopicClassifier,
    "refined": lambda: SequenceTopicClassifier(refine=True),
    "plain": lambda: SequenceTopicClassifier(context_models=False),
    "paper": paper_classifier,
}
each_configuration = pytest.mark.parametrize("build", CONFIGURATIONS.values(), ids=CONFIGURATIONS)


@pytest.fixture(scope="module")
def model():
    return SequenceTopicClassifier().fit(X, y)


def test_classes_that_differ_only_in_order_are_told_apart(model):
    assert model.topology_ == "left-to-right"
    assert model.score(X_TEST, Y_TEST) > 0.88
    assert SequenceTopicClassifier(1, context_models=False).fit(X, y).score(X_TEST, Y_TEST) < 0.45
    assert [type(hmm) for hmm in model.hmms_] == [KViterbiHMM] * 3


def test_an_ergodic_model_is_chosen_for_cycles():
    def cycle(step, start):
        return [(start + step * n) % 5 for n in range(30)]

    stories = [cycle(step, start) for step in (1, 2) for start in range(5)] * 6
    fitted = SequenceTopicClassifier(context_models=False).fit(stories, ([1] * 5 + [2] * 5) * 6)
    assert fitted.topology_ == "ergodic"
    assert fitted.predict([cycle(2, 3), cycle(1, 4)]).tolist() == [2, 1]


@pytest.mark.parametrize("name", ["default", "plain", "paper"])
def test_every_output_agrees_with_the_likeliest_class(name):
    fitted = CONFIGURATIONS[name]().fit(X[:100] + X[::3], [*y[:100], *y[::3]])
    stories = [*X_TEST, *(story[:2] for story in X_TEST), [], ["unseen", "EOS"]]
    best = fitted.predict_joint_log_proba(stories).argmax(axis=1)
    assert_array_equal(fitted.predict(stories), fitted.classes_[best])
    assert_array_equal(fitted.decision_function(stories).argmax(axis=1), best)
    assert_array_equal(fitted.predict_proba(stories).argmax(axis=1), best)


@pytest.mark.parametrize("name", ["default", "refined", "plain"])
def test_each_class_is_a_distribution_over_stories(name):
    stories = [[symbol[0] for symbol in story[:-1]] + ["EOS"] for story in X]
    fitted = CONFIGURATIONS[name]().fit(stories, y, sample_weight=np.arange(len(y)))
    events = ["a", "b", "c", "unseen"]
    # A story either ends within five steps, or begins with five events.
    outcomes = [[*start, "EOS"] for n in range(5) for start in itertools.product(events, repeat=n)]
    outcomes += itertools.product(events, repeat=5)
    total = np.exp(fitted.predict_joint_log_proba(outcomes)).sum(axis=0)
    assert_allclose(total, fitted.class_prior_, rtol=1e-9)


def test_context_models_find_a_signal_at_one_position():
    stories = np.random.default_rng(0).integers(4, size=(600, 40))
    labels = stories[:, 23] % 2
    fitted = SequenceTopicClassifier().fit(stories[:400], labels[:400])
    assert fitted.score(stories[400:], labels[400:]) > 0.9
    assert max(fitted.model_weights_, key=fitted.model_weights_.get) == "position"


def test_a_fully_specified_hmm_decides_alone_unless_context_models_are_asked_for():
    fitted = SequenceTopicClassifier(3, topology="ergodic", smoothing=0.1).fit(X, y)
    assert fitted.model_weights_ == {"hmm": 1.0}
    assert "bigram" in fitted.set_params(context_models=True).fit(X, y).model_weights_
    with pytest.raises(ValueError, match="paths='all'"):
        fitted.set_params(paths="best").fit(X, y)


@pytest.mark.parametrize(("refine", "margin"), [(False, 0.06), (True, 0.04)])
def test_probabilities_are_calibrated(refine, margin):
    fitted = SequenceTopicClassifier(refine=refine).fit(X, y)
    proba = fitted.predict_proba(X_TEST)
    assert_allclose(proba.sum(axis=1), 1)
    assert proba.max(axis=1).mean() == pytest.approx(fitted.score(X_TEST, Y_TEST), abs=margin)


@pytest.mark.parametrize(("refine", "margin"), [(False, 0.1), (True, 0.05)])
def test_random_labels_give_no_confidence(refine, margin):
    shuffled = np.random.default_rng(0).permutation(y)
    proba = SequenceTopicClassifier(refine=refine).fit(X, shuffled).predict_proba(X_TEST)
    assert log_loss(Y_TEST, proba) < np.log(3) + margin


@pytest.mark.parametrize("paths", ["all", "best"])
def test_without_context_models_it_is_bayes_rule_on_the_hmms(paths):
    prior = np.array([0.7, 0.2, 0.1])
    fitted = SequenceTopicClassifier(3, context_models=False, paths=paths, class_prior=prior)
    fitted.fit(X, y)
    story = [fitted.symbols_.index(symbol) for symbol in X_TEST[0]]
    scores = [hmm.score(story) if paths == "all" else hmm.decode(story)[0] for hmm in fitted.hmms_]
    assert_allclose(fitted.predict_proba(X_TEST[:1])[0], softmax(scores + np.log(prior)))


def test_the_papers_configuration_takes_the_best_path_of_five_states():
    fitted = paper_classifier().fit(X, y)
    assert {(hmm.n_components, hmm.topology) for hmm in fitted.hmms_} == {(5, "ergodic")}
    for story in X_TEST[:10]:
        best = fitted.explain(story).scores["best_path_log_likelihood"].idxmax()
        assert fitted.predict([story])[0] == best


def test_a_class_prior_shifts_the_odds_exactly(model):
    tilted = SequenceTopicClassifier(class_prior={"abc": 4, "bac": 1, "cba": 1}).fit(X, y)
    shift = tilted.predict_joint_log_proba(X_TEST) - model.predict_joint_log_proba(X_TEST)
    assert_allclose(shift[:, 0] - shift[:, 1], np.log(4))


def test_two_classes_have_one_decision_value():
    fitted = SequenceTopicClassifier().fit(X, y == "abc")
    assert_array_equal(fitted.decision_function(X_TEST) > 0, fitted.predict(X_TEST))


Kind = enum.Enum("Kind", "CRIME ACCIDENT")


@pytest.mark.parametrize(
    "classes",
    [(3, 7), (0.5, 1.5), (False, True), (("a", 1), ("b", 2)), (1, "1"), tuple(Kind)],
    ids=str,
)
def test_any_labels_and_symbols(classes):
    stories = [[("x", 1), 2, None], [frozenset("y"), 2.5, b"z"]]
    fitted = SequenceTopicClassifier().fit(stories * 3, list(classes) * 3)
    predicted = fitted.predict(stories).tolist()
    assert [(label, type(label)) for label in predicted] == [(c, type(c)) for c in classes]
    assert fitted.score(stories, [classes[0]] * 2, sample_weight=[3, 1]) == 0.75
    assert fitted.explain(stories[0]).states.shape == fitted.unfold([*stories[0], 2]).shape
    assert fitted.predict_next(stories[0][:1], 1).index.tolist() == [2]


@each_configuration
def test_weights_decide_between_contradicting_stories(build):
    stories, labels = [["a"], ["b"], ["a"], ["b"]] * 5, [0, 1, 1, 0] * 5
    for weights, expected in (([9, 9, 1, 1], [0, 1]), ([1, 1, 9, 9], [1, 0])):
        fitted = build().fit(stories, labels, sample_weight=weights * 5)
        assert fitted.predict([["a"], ["b"]]).tolist() == expected


def test_zero_weight_removes_a_story_and_the_scale_of_weights_is_nothing(model):
    fitted = SequenceTopicClassifier().fit([*X, ["new"]], [*y, "other"], [1e-6] * len(X) + [0])
    assert_allclose(fitted.predict_proba(X_TEST), model.predict_proba(X_TEST), atol=1e-9)


def test_results_depend_on_the_seed_alone(model):
    proba = model.predict_proba(X_TEST)
    assert_array_equal(SequenceTopicClassifier(n_jobs=2).fit(X, y).predict_proba(X_TEST), proba)
    assert (SequenceTopicClassifier(random_state=1).fit(X, y).predict_proba(X_TEST) != proba).any()


@each_configuration
def test_results_do_not_depend_on_batches(build, monkeypatch):
    fitted = build().fit(X, y)
    proba, perplexity = fitted.predict_proba(X_TEST), fitted.perplexity(X_TEST)
    assert_allclose(fitted.predict_proba(X_TEST[5:6]), proba[5:6])
    monkeypatch.setattr(_model, "_BATCH_CELLS", 5000)
    monkeypatch.setattr(_contexts, "_TABLE_CELLS", 100)
    fitted = build().fit(X, y)
    assert_allclose(fitted.predict_proba(X_TEST), proba)
    assert fitted.perplexity(X_TEST) == pytest.approx(perplexity)


def test_a_large_corpus_is_weighed_on_the_openings_of_a_sample(monkeypatch):
    monkeypatch.setattr(_estimator, "_MOST_HELD_OUT", 60)
    monkeypatch.setattr(_model, "_MOST_PROBABILITIES", 60 * 45 * 4)
    assert SequenceTopicClassifier().fit(X, y).score(X_TEST, Y_TEST) > 0.85


def test_packed_tokens_give_the_same(model):
    fitted, stories = SequenceTopicClassifier().fit(as_tokens(X), y), [[], ["new"], *X_TEST]
    assert fitted.symbols_ == model.symbols_
    assert_array_equal(fitted.predict_proba(as_tokens(stories)), model.predict_proba(stories))
    assert fitted.predict(as_tokens([])).shape == (0,)
    with pytest.raises(ValueError, match=r"Row 1.*EventExtractor"):
        fitted.predict(as_tokens([["a"], ["男を逮捕した。"]]))


def test_an_interrupted_fit_changes_nothing():
    fitted = SequenceTopicClassifier(2).fit(X[:9], y[:9])
    before = vars(fitted).copy()

    def trace(frame, event, _):
        nonlocal lines_left
        if frame.f_code.co_filename != _estimator.__file__:
            return None
        lines_left -= event == "line" and frame.f_code.co_name in ("fit", "_adopt")
        if lines_left == 0:
            raise KeyboardInterrupt
        return trace

    for n in itertools.count(1):
        lines_left, outer = n, sys.gettrace()
        sys.settrace(trace)
        try:
            fitted.fit([["x"], ["z"]], [0, 1])
            break
        except KeyboardInterrupt:
            assert all(vars(fitted)[name] is value for name, value in before.items())
        finally:
            sys.settrace(outer)
    assert n > 20


def test_stories_need_no_end_symbol(model):
    fitted = SequenceTopicClassifier().fit([story[:-1] for story in X], y)
    assert_array_equal(
        fitted.predict_proba([story[:-1] for story in X_TEST]), model.predict_proba(X_TEST)
    )


@each_configuration
@pytest.mark.parametrize(
    ("stories", "labels"),
    [
        ([*X[:30], ["z", "EOS"]], [*y[:30], "alone"]),
        ([["a0", "EOS"], ["z", "EOS"]], ["first", "second"]),
        ([["EOS"], [], ["EOS"], []], [0, 0, 1, 1]),
        ([["a0"], ["b0"]], ["only", "only"]),
    ],
    ids=["a class of one", "all classes of one", "no events", "one class"],
)
def test_scant_data_gives_finite_scores(build, stories, labels):
    fitted = build().fit(stories, labels)
    odd = [[], ["EOS"], ["unseen", "EOS"], ["unseen"] * 3000, ["EOS", "a0", "EOS"], ["z", "EOS"]]
    assert np.isfinite(fitted.decision_function(odd)).all()
    assert np.isfinite(fitted.end_probability(odd)).all()
    assert np.isfinite(fitted.perplexity(odd))
    if ["z", "EOS"] in stories:
        assert fitted.predict(odd)[-1] == labels[-1]
    assert fitted.predict_proba([]).shape == (0, len(fitted.classes_))


@pytest.mark.parametrize("text", ["男を逮捕した。", ["男を逮捕した。", "男を起訴した。"]])
def test_raw_text_points_to_the_extractor(model, text):
    with pytest.raises(ValueError, match=r"Row 1.*EventExtractor"):
        SequenceTopicClassifier().fit([["a"], text], [0, 1])
    with pytest.raises(ValueError, match=r"Row 1.*EventExtractor"):
        model.predict([["a"], text])
    with pytest.raises(ValueError, match="EventExtractor"):
        model.explain(text)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "no stories"),
        (([["a"], ["b"]], [0]), "2 stories but 1 labels"),
        (([["a"], ["b"]], pd.Series(["x", None])), "Row 1: the label is missing"),
        (([["a"], ["b"]], [0, [1]]), "Row 1: each label must be hashable"),
        (([["a"], [["b"]]], [0, 1]), "Row 1: each symbol must be hashable"),
        (([["a"], ["b"]], [0, 1], [1, -1]), "Row 1: sample_weight"),
        (([["a"], ["b"]], [0, 1], [0, 0]), "zero for every story"),
    ],
)
def test_bad_training_data(arguments, message):
    with pytest.raises(ValueError, match=message):
        SequenceTopicClassifier().fit(*arguments)


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_states", 0), ("topology", "ring"), ("smoothing", 2), ("class_prior", [1]), ("paths", 1)],
)
def test_bad_parameters(name, value):
    with pytest.raises(ValueError, match=name):
        SequenceTopicClassifier(**{name: value}).fit(X, y)


@pytest.mark.parametrize("method", ["predict", "explain", "unfold", "predict_next", "perplexity"])
def test_unfitted(method):
    with pytest.raises(NotFittedError):
        getattr(SequenceTopicClassifier(), method)([])


@each_configuration
def test_a_saved_model_gives_the_same(build, tmp_path):
    fitted = build().fit(X, y, sample_weight=np.arange(1, len(X) + 1))
    save(fitted, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X_TEST), fitted.predict_proba(X_TEST))
    assert_array_equal(loaded.predict(X_TEST), fitted.predict(X_TEST))
    assert loaded.predict_next(["a0"]).equals(fitted.predict_next(["a0"]))


@pytest.mark.parametrize(
    "key", ["symbols", "lengths", "labels", "weights", "class_shares", "sharpness"]
)
def test_a_damaged_state_is_refused(model, key):
    state = copy.deepcopy(model.export_state())
    values = state["blend"][key]
    values[0] = np.nan if values.dtype == float else 10**6
    with pytest.raises(ValueError, match=key):
        SequenceTopicClassifier().import_state(state)


def test_first_events_that_tell_nothing_give_no_confidence():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=120)
    stories = [[*random.integers(30, size=3), *[100 + label] * 20] for label in labels]
    model = SequenceTopicClassifier().fit(stories[:60], labels[:60])
    sureness = np.mean([model.unfold(story).max(axis=1) for story in stories[60:]], axis=0)
    assert sureness[:3].max() < 0.6 < 0.95 < sureness[-1]
