"""Estimators and their values as JSON, with the arrays set apart."""

import math
from collections.abc import Callable
from datetime import timedelta
from pathlib import PurePath
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

import sktdt

from ._errors import UnknownToThisRelease
from ._version1 import upgrade

# A file can name only these, so loading one can neither import nor call anything else.
ESTIMATORS = (
    "EventExtractor",
    "FurnitureRemover",
    "KViterbiHMM",
    "NearestSeedTracker",
    "NounExtractor",
    "OnlineTopicClusterer",
    "PhaseSegmenter",
    "PhaseTracker",
    "ProbabilisticTfidf",
    "SequenceTopicClassifier",
    "StageTagger",
    "StoryDetector",
    "StoryTracker",
    "SupervisedStoryDetector",
    "Pipeline",
)
_PLAIN = frozenset([type(None), bool, int, str])
_COLLECTIONS = {"tuple": tuple, "set": set, "frozenset": frozenset}


def encode(value: Any, put_array: Callable[[np.ndarray], str]) -> Any:
    """`value` as JSON. An object always has one key, which names its type."""

    def walk(value: Any) -> Any:
        if isinstance(value, np.timedelta64):
            value = value.astype("timedelta64[us]")
        if isinstance(value, np.datetime64):
            return {"datetime": str(value)}
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) in _PLAIN:
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"float": repr(value)}
        if isinstance(value, list):
            return value if _PLAIN.issuperset(map(type, value)) else [walk(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": walk(list(value))}
        if isinstance(value, set | frozenset):
            return {type(value).__name__: walk(sorted(value, key=repr))}
        if isinstance(value, dict):
            return {"dict": {"keys": walk(list(value)), "values": walk(list(value.values()))}}
        if isinstance(value, np.ndarray):
            if value.dtype.hasobject:
                return {"objects": {"shape": value.shape, "items": walk(value.ravel().tolist())}}
            return {"array": put_array(value)}
        if sparse.issparse(value) and value.format == "csr":
            parts = {
                name: put_array(getattr(value, name)) for name in ("data", "indices", "indptr")
            }
            kind = "csr_array" if isinstance(value, sparse.sparray) else "csr_matrix"
            return {kind: {"shape": walk(list(value.shape)), **parts}}
        if isinstance(value, PurePath):
            return str(value)
        if isinstance(value, timedelta):
            return {"timedelta": value // timedelta(microseconds=1)}
        if isinstance(value, np.random.RandomState):
            return {"random_state": walk(list(value.get_state()))}
        return {"estimator": estimator(value)}

    def estimator(value: Any) -> dict[str, Any]:
        name = type(value).__name__
        if name not in ESTIMATORS or type(value) is not _estimator_class(name):
            advice = " Save its best_estimator_." if hasattr(value, "best_estimator_") else ""
            raise ValueError(
                f"Cannot save a {name}: the format holds only sktdt's own estimators, Pipelines of "
                f"them, and plain data.{advice}"
            )
        params = {key: walk(item) for key, item in _stored(value.get_params(deep=False)).items()}
        state = None
        if hasattr(value, "export_state") and _is_fitted(value):
            state = {key: walk(item) for key, item in value.export_state().items()}
        return {"class": name, "params": params, "state": state}

    return walk(value)


def decode(node: Any, get_array: Callable[[str], np.ndarray], version: int) -> Any:
    """The inverse of `encode`, for a file in this format `version`."""

    def walk(node: Any) -> Any:
        if isinstance(node, list):
            return node if _PLAIN.issuperset(map(type, node)) else [walk(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((kind, body),) = node.items()
        match kind:
            case "float":
                return float(body)
            case "tuple" | "set" | "frozenset":
                return _COLLECTIONS[kind](walk(body))
            case "dict":
                return dict(zip(walk(body["keys"]), walk(body["values"]), strict=True))
            case "array":
                return get_array(body)
            case "objects":
                return np.fromiter(walk(body["items"]), object).reshape(body["shape"])
            case "csr_array" | "csr_matrix":
                parts = tuple(get_array(body[name]) for name in ("data", "indices", "indptr"))
                matrix = getattr(sparse, kind)(parts, shape=tuple(body["shape"]))
                matrix.check_format(full_check=True)
                return matrix
            case "datetime":
                return np.datetime64(body)
            case "timedelta":
                return timedelta(microseconds=body)
            case "random_state":
                state = tuple(walk(body))
                if not 0 <= state[2] <= len(state[1]):
                    raise ValueError("a random state's position is out of range")
                generator = np.random.RandomState()
                generator.set_state(state)
                return generator
            case "estimator":
                return estimator(body)
        raise UnknownToThisRelease(f"a value of type {kind!r}")

    def estimator(body: dict[str, Any]) -> Any:
        name = body["class"]
        if name not in ESTIMATORS:
            raise UnknownToThisRelease(f"an estimator called {name!r}")
        params = {key: walk(item) for key, item in _stored(body["params"]).items()}
        state = body["state"] and {key: walk(item) for key, item in body["state"].items()}
        if version == 1:
            upgrade(name, params, state)
        class_ = _estimator_class(name)
        known = (class_([]) if name == "Pipeline" else class_()).get_params(deep=False)
        if unknown := params.keys() - known.keys():
            raise UnknownToThisRelease(f"the parameter {min(unknown)!r} of {name}")
        result = class_(**params)
        if state is not None:
            result.import_state(state)
        return result

    return walk(node)


def _stored(params: dict[str, Any]) -> dict[str, Any]:
    """A Pipeline's `memory` is a folder of pickles, which a file must not be able to name."""
    return {key: value for key, value in params.items() if key != "memory"}


def _estimator_class(name: str) -> Any:
    if name == "Pipeline":
        from sklearn.pipeline import Pipeline

        return Pipeline
    if name == "NearestSeedTracker":
        from ..tracking import NearestSeedTracker

        return NearestSeedTracker
    if name == "SupervisedStoryDetector":
        from ..detection import SupervisedStoryDetector

        return SupervisedStoryDetector
    return getattr(sktdt, name)


def _is_fitted(estimator: Any) -> bool:
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True
