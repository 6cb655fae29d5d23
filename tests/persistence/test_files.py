import errno
import io
import json
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import sktdt
from sktdt import KViterbiHMM, NounExtractor
from sktdt.persistence import load, lock, save
from sktdt.persistence._files import read_file, write_file
from sktdt.persistence._values import ESTIMATORS


@pytest.fixture(scope="module")
def model():
    return KViterbiHMM(2, random_state=0).fit([[0], [1], [2], [1], [0], [2]])


@pytest.fixture
def path(tmp_path, model):
    save(model, tmp_path / "model.sktdt")
    return tmp_path / "model.sktdt"


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)


def edit_manifest(path, old, new):
    assert old in zipfile.ZipFile(path).read("manifest.json")
    rewrite(path, "manifest.json", lambda data: data.replace(old, new))


def test_every_public_estimator_can_be_saved(tmp_path):
    names = [name for name in sktdt.__all__ if name[0].isupper()]
    assert {*names, "NearestSeedTracker", "Pipeline", "SupervisedStoryDetector"} == set(ESTIMATORS)
    for name in names:
        save(getattr(sktdt, name)(), tmp_path / name)
        assert repr(load(tmp_path / name)) == f"{name}()"


def test_values_come_back_as_they_were(path):
    values = [
        None, True, 2**70, -0.1, float("inf"), float("nan"), "語\ud800\0", (1, [2.0, ()]), {"a"},
        frozenset([1]), {1: "a", ("b", 2): {"array": "x"}}, timedelta(hours=1),
        np.datetime64("2013-07-22"), np.arange(6, dtype=np.uint8).reshape(2, 3).T,
        np.array(["事件"]), np.array(["a", None, 1], object), np.array([0], "datetime64[us]"),
    ]  # fmt: skip
    matrix, generator = sparse.csr_matrix(np.eye(2, 3)), np.random.RandomState(3)
    write_file(path, {"estimator": NounExtractor(), "more": [matrix, generator, *values]})
    new_matrix, new_generator, *result = read_file(path)["more"]
    assert repr(result) == repr(values)
    assert type(new_matrix) is type(matrix) and (new_matrix != matrix).nnz == 0
    assert new_generator.rand() == generator.rand()


def test_foreign_objects_are_refused_and_the_old_file_stays(path):
    class Mine(NounExtractor):
        pass

    before = path.read_bytes()
    for estimator in [LinearSVC(), make_pipeline(NounExtractor(), LinearSVC()), Mine()]:
        with pytest.raises(ValueError, match=r"Cannot save a (LinearSVC|Mine)"):
            save(estimator, path)
    with pytest.raises(ValueError, match="an estimator and then a path"):
        save(path, NounExtractor())
    assert path.read_bytes() == before


def test_a_pipelines_cache_folder_is_not_kept(path, tmp_path):
    save(make_pipeline(NounExtractor(), memory=str(tmp_path)), path)
    edit_manifest(path, b'"verbose"', b'"memory": "cache", "verbose"')
    assert load(path).memory is None


def test_a_pickled_array_is_not_loaded(path):
    np.save(data := io.BytesIO(), np.array([{}], object))
    rewrite(path, "arrays/0.npy", lambda _: data.getvalue())
    with pytest.raises(ValueError, match=r"damaged .*allow_pickle"):
        load(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 2', b'"version": 3', "newer sktdt, in format version 3"),
        (b'"KViterbiHMM"', b'"persistence"', "an estimator called 'persistence'"),
        (b'"n_iter"', b'"n_laps"', "the parameter 'n_laps' of KViterbiHMM"),
        (b'"format": "sktdt"', b'"format": "other"', "damaged or was not saved by sktdt"),
        (b"arrays/0.npy", b"arrays/x.npy", "damaged"),
    ],
)
def test_a_strange_file_is_explained_and_untouched(path, old, new, message):
    edit_manifest(path, old, new)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        load(path)
    assert path.read_bytes() == before


def test_a_newer_file_is_not_replaced(path, model):
    edit_manifest(path, b'"version": 2', b'"version": 3')
    with pytest.raises(ValueError, match="newer sktdt"):
        save(model, path)
    assert json.loads(zipfile.ZipFile(path).read("manifest.json"))["version"] == 3


def test_damage_is_never_read_as_another_model(path, model):
    whole = path.read_bytes()
    n_refused = 0
    for position in range(0, len(whole), 7):
        flipped = whole[:position] + bytes([whole[position] ^ 0x10]) + whole[position + 1 :]
        for data in (whole[:position], flipped):
            path.write_bytes(data)
            try:
                result = load(path)
            except ValueError as error:
                assert "damaged" in str(error)
                n_refused += 1
            else:
                assert result.get_params() == model.get_params()
                assert (result.emissionprob_ == model.emissionprob_).all()
    assert n_refused > len(whole) / 7


def test_a_full_disk_leaves_the_old_file(path, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space left.*model.sktdt"):
        save(NounExtractor(), path)
    assert isinstance(load(path), KViterbiHMM)
    assert not list(path.parent.glob("*.part"))


def test_a_writer_excludes_others_and_its_kill_does_no_harm(path, model):
    script = (
        "import sys; from sktdt.io import atomic_write; from sktdt.persistence import lock\n"
        "with lock(sys.argv[1]), atomic_write(sys.argv[1]) as file:\n"
        "    file.write(b'half'); file.flush(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as writer:
        assert writer.stdout.readline()
        with pytest.raises(BlockingIOError, match="In use by another run"):
            save(model, path)
        writer.kill()
    assert list(path.parent.glob("*.part"))
    assert (load(path).transmat_ == model.transmat_).all()
    save(model, path)
    assert not list(path.parent.glob("*.part"))


def test_the_lock_admits_only_its_own_thread(path, model):
    with lock(path), ThreadPoolExecutor(1) as other:
        save(model, path)
        assert isinstance(other.submit(save, model, path).exception(), BlockingIOError)
