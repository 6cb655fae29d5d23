"""A compiled user dictionary, made to match text that has been normalised."""

import csv
import os
import shlex
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

# MeCab's layout: a header, a double-array trie of the words, their tokens, and the features.
_HEADER = struct.Struct("<24xII40x")
_TOKEN = struct.Struct("<HHxxhI4x")
# MeCab's compiler prints as it goes, and ends its process on any error.
_COMPILE = "import sys, fugashi; fugashi.build_dictionary(sys.argv[1])"


def compile_respelt(
    dictionary: str | Path, system: Path, respell: Callable[[str], str], folder: Path
) -> Path | None:
    """Compile into `folder` the entries whose spelling `respell` changes, if there are any."""
    changed = [
        (spelling, *rest)
        for word, *rest in _entries(Path(dictionary).read_bytes())
        if (spelling := " ".join(respell(word).split())) and spelling != word
    ]
    if not changed:
        return None
    with open(folder / "words.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(changed)
    options = ["-d", os.path.abspath(system), "-f", "utf8", "-t", "utf8", "-u", "words.dic"]
    command = [sys.executable, "-c", _COMPILE, shlex.join(["mecab", *options, "words.csv"])]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace")
    if done.returncode:
        raise ValueError(f"MeCab cannot respell the words of {dictionary}: {done.stderr}")
    return folder / "words.dic"


def _entries(data: bytes) -> Iterator[list]:
    """The rows of the CSV file that the dictionary was compiled from."""
    trie_bytes, token_bytes = _HEADER.unpack_from(data)
    tokens = _HEADER.size + trie_bytes
    trie = memoryview(data)[_HEADER.size : tokens].cast("i")
    bases, checks = trie[::2], trie[1::2]
    # A node's child for a byte is at base + byte + 1, and has that base as its check.
    nodes = {base: node for node, base in enumerate(bases) if base > 0}
    for leaf, base in enumerate(bases):
        if base >= 0:
            continue
        word, node = bytearray(), nodes[checks[leaf]]
        while node:
            word.append(node - checks[node] - 1)
            node = nodes[checks[node]]
        first, count = divmod(-base - 1, 256)
        for token in range(first, first + count):
            *numbers, feature = _TOKEN.unpack_from(data, tokens + token * _TOKEN.size)
            start = tokens + token_bytes + feature
            features = data[start : data.index(0, start)].decode(errors="replace").split(",")
            yield [word[::-1].decode(errors="replace"), *numbers, *features]
