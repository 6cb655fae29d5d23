"""Safe calls to MeCab. Worker processes import this module, so it stays light."""

import re
import shlex
import threading
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import fugashi
import unidic_lite
from joblib import Parallel, delayed, effective_n_jobs

Sample = TypeVar("Sample")
Result = TypeVar("Result")

BUNDLED_DICTIONARY = Path(unidic_lite.DICDIR)

# MeCab crashes on very long input, and is quadratic in a run of one kind of character.
_LONGEST_PIECE = 4000
_BATCH_CHARACTERS = 100_000

_JAPANESE_LETTER = "々ぁ-ゖァ-ヺー一-鿿"
# Normalising only the odd runs is many times faster than NFKC over the whole text.
# The ellipses stay, because NFKC would turn them into full stops.
_ODD = f"[^\n -~、。「」『』・…‥{_JAPANESE_LETTER}]"
_ODD_RUN = re.compile(f"{_ODD}{_ODD}{{0,31}}")
_WRAPPED_LINE = re.compile(f"\n(?<=[{_JAPANESE_LETTER}]\n)(?=[{_JAPANESE_LETTER}])")
# White space starts the next piece, so that the word after it still shows the gap.
_UP_TO_BREAK = [
    re.compile(f".+{mark}", re.DOTALL)
    for mark in ("(?:。|(?=\n))", "(?=[ 、])", r"(?=\W)", "[をはのがに]")
]

_thread = threading.local()


@lru_cache(maxsize=4096)
def _normalize_run(run: str) -> str:
    kept = []
    for character in run:
        category = unicodedata.category(character)
        if category == "Cf" or "VARIATION SELECTOR" in unicodedata.name(character, ""):
            continue
        if character in "\r\x85\u2028\u2029":
            kept.append("\n")
        else:
            kept.append(" " if category in ("Cc", "Cs") else character)
    return unicodedata.normalize("NFKC", "".join(kept))


def normalize(text: str) -> str:
    """NFKC text without invisible characters, and with lines wrapped inside Japanese rejoined."""
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    text, n_changed = _ODD_RUN.subn(lambda match: _normalize_run(match[0]), text)
    if n_changed:
        # A voicing mark or accent combines with the letter before its run.
        text = unicodedata.normalize("NFC", text)
    return _WRAPPED_LINE.sub("", text)


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > _LONGEST_PIECE:
        limit = start + _LONGEST_PIECE
        matches = (pattern.match(text, start, limit) for pattern in _UP_TO_BREAK)
        end = next((match.end() for match in matches if match), limit)
        yield text[start:end]
        start = end
    yield text[start:]


class Tagger(NamedTuple):
    """MeCab with one output format. It can be pickled, and shared between threads.

    `known` and `unknown` are MeCab's formats for words in and not in the dictionary. Each must end
    in a character other than white space, which fugashi would strip from the last word.
    """

    known: str
    unknown: str
    dictionary: str | Path | None = None
    user_dictionary: str | Path | None = None

    def parse(self, text: str) -> str:
        """The formatted words of a text of any length that has been through `normalize`."""
        parse = self._mecab().parse
        if len(text) <= _LONGEST_PIECE:
            return str(parse(text))
        return "".join(map(parse, _pieces(text)))

    def _mecab(self) -> Any:
        opened: dict[Any, Any] = _thread.__dict__
        mecab = opened.get(self)
        if mecab is None:
            mecab = opened[self] = self._open()
        return mecab

    def _open(self) -> Any:
        folder = Path(self.dictionary or BUNDLED_DICTIONARY)
        if not (folder / "sys.dic").is_file():
            raise ValueError(f"{folder} is not a compiled MeCab dictionary: it has no sys.dic.")
        options = ["-d", str(folder), "-r", str(BUNDLED_DICTIONARY / "mecabrc"), "-O", ""]
        options += ["-F", self.known, "-U", self.unknown, "-E", ""]
        if self.user_dictionary is not None:
            options += ["-u", str(self.user_dictionary)]
        try:
            mecab = fugashi.GenericTagger(shlex.join(options))
        except RuntimeError as error:
            raise ValueError(
                f"MeCab cannot open {self.user_dictionary or folder}. A user dictionary must be a "
                f".dic file compiled against the system dictionary in {folder}."
            ) from error
        for info in mecab.dictionary_info:
            if info["charset"].lower().replace("-", "") != "utf8":
                raise ValueError(f"{info['filename']} is in {info['charset']}; it must be UTF-8.")
        return mecab


def tag_texts(tagger: Tagger, texts: Sequence[str]) -> str:
    """The normalised and tagged texts, each followed by NUL."""
    return "\0".join([*[tagger.parse(normalize(text)) for text in texts], ""])


def map_batches(
    function: Callable[[Sequence[Sample]], Result],
    samples: Sequence[Sample],
    n_jobs: int | None,
    size: Callable[[Any], int] = len,
) -> Iterable[Result]:
    """Lazily apply `function` to consecutive batches of samples, in processes if that pays."""
    batches, start, characters = [], 0, 0
    for end, sample in enumerate(samples, 1):
        characters += size(sample)
        if characters >= _BATCH_CHARACTERS or end == len(samples):
            batches.append(samples[start:end])
            start, characters = end, 0
    if len(batches) <= 1 or effective_n_jobs(n_jobs) == 1:
        return map(function, batches)
    results: Iterable[Result] = Parallel(n_jobs, return_as="generator")(
        map(delayed(function), batches)
    )
    return results
