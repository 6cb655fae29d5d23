"""Safe calls to MeCab. Worker processes import this module, so it stays light."""

import multiprocessing
import os
import re
import shlex
import signal
import sys
import threading
import time
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, TypeVar

import fugashi
import unidic_lite
from joblib import Parallel, delayed, effective_n_jobs

from sktdt.text._markup import plain_text
from sktdt.text._user_dictionary import compile_respelt

Sample = TypeVar("Sample")
Result = TypeVar("Result")

BUNDLED_DICTIONARY = Path(unidic_lite.DICDIR)

# MeCab crashes on very long input, and is quadratic in a run of one kind of character.
_LONGEST_PIECE = 4000
_BATCH_CHARACTERS = 100_000

# Each variant, then the usual form. NFKC folds the compatibility ideographs, but none of these.
_VARIANT_PAIRS = """
    髙高 﨑崎 嵜崎 碕崎 𠮷吉 邊辺 邉辺 澤沢 濱浜 濵浜 齋斎 齊斉 嶋島 嶌島 國国 廣広 櫻桜 德徳 惠恵
    榮栄 眞真 瀨瀬 黑黒 桒桑 栁柳 舘館 冨富 峯峰 槗橋 𣘺橋 𡈽土 圡土 籔薮 藪薮 檜桧 龝秋 瀧滝 條条
    萬万 與与 壽寿 實実 學学 會会 藝芸 鐵鉄 縣県 驛駅 圓円 團団 關関 靜静 淺浅 橫横 藏蔵 增増 寬寛
    淸清 靑青 曉暁 彌弥 禮礼 豐豊 將将 來来 兒児 亞亜 應応 戶戸 步歩 渕淵 渊淵 﨔欅 曻昇 吳呉 內内
    巖巌 鹽塩 穗穂 稻稲 綠緑 緖緒 賴頼 莊荘 讀読 賣売 體体 醫医 氣気 戰戦 發発 總総 經経 臺台 灣湾
    剝剥 頰頬 塡填 𠮟叱 鷗鴎 摑掴 噓嘘 蠟蝋 繫繋 醬醤 麴麹 ゛\u3099 ゜\u309a
"""
_VARIANTS = {pair[0]: pair[1] for pair in _VARIANT_PAIRS.split()}
_KANJI = "々一-鿿"
_JAPANESE_LETTER = f"ぁ-ゖァ-ヺー{_KANJI}"
# The ranges of kanji between the variants.
_USUAL_KANJI = "".join(
    f"{chr(low + 1)}-{chr(high - 1)}"
    for low, high in pairwise(
        [0x4DFF, *sorted(ord(v) for v in _VARIANTS if "一" <= v <= "鿿"), 0xA000]
    )
    if high - low > 1
)
# Normalising only the odd runs is many times faster than NFKC over the whole text.
# The ellipses stay, because NFKC would turn them into full stops.
_ODD = f"[^\n -~、。「」『』・…‥々ぁ-ゖァ-ヺー{_USUAL_KANJI}]"
_ODD_RUN = re.compile(f"{_ODD}{_ODD}{{0,31}}")
# 沢ケ谷 is 沢ヶ谷, and 3ヶ月 and 3カ月 are 3か月.
_SMALL_KE = re.compile(
    f"[ケヵヶカ](?:(?<=[0-9].)(?=[月所国年条])()|(?<=[{_KANJI}][ケヵ])(?=[{_KANJI}])"
    "|(?<=[一二三四五六七八九十数]カ)(?=[月所国年条]))"
)
_WRAPPED_LINE = re.compile(f"\n(?<=[{_JAPANESE_LETTER}]\n)(?=[{_JAPANESE_LETTER}])")
# White space starts the next piece, so that the word after it still shows the gap.
_UP_TO_BREAK = [
    re.compile(f".+{mark}", re.DOTALL)
    for mark in ("(?:。|(?=\n))", "(?=[ 、])", r"(?=\W)", "[をはのがに]")
]
# A word that opens with a sign is read as one, so (株)山田商店 has to become 山田商店.
_SIGNS_BEFORE_NAME = re.compile(
    r"(?<![^\x02])(?:\([^()\x01]*\)|[^\w\x01])+(?=\w[^\x01]*\x01)",
)

# The open taggers that no thread is using. A lock could be left held by Ctrl-C or a fork.
_idle: dict["Tagger", list[Any]] = {}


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
            kept.append(" " if category in ("Cc", "Cs") else _VARIANTS.get(character, character))
    return unicodedata.normalize("NFKC", "".join(kept))


def normalize(text: str) -> str:
    """A text in the spelling that tokens have.

    Parameters
    ----------
    text : str

    Returns
    -------
    str
        NFKC text, with the usual forms of variant kanji and of ヶ, without invisible characters,
        and with lines wrapped inside Japanese rejoined.

    Examples
    --------
    >>> from sktdt.text import normalize
    >>> normalize("髙﨑のカ゛ス、ＪＲ沢ケ谷駅")
    '高崎のガス、JR沢ヶ谷駅'
    """
    if "\r" in text:
        text = text.replace("\r\n", "\n")
    text, n_changed = _ODD_RUN.subn(lambda match: _normalize_run(match[0]), text)
    if n_changed:
        # A voicing mark or accent combines with the letter before its run.
        text = unicodedata.normalize(
            "NFC", text.replace(" \u3099", "\u3099").replace(" \u309a", "\u309a")
        )
    text = _WRAPPED_LINE.sub("", text)
    return _SMALL_KE.sub(lambda match: "ヶ" if match[1] is None else "か", text)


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
        idle = _idle.setdefault(self, [])
        try:
            mecab = idle.pop()
        except IndexError:
            mecab = self._open()
        short = len(text) <= _LONGEST_PIECE
        tagged: str = mecab.parse(text) if short else "".join(map(mecab.parse, _pieces(text)))
        idle.append(mecab)
        return _SIGNS_BEFORE_NAME.sub(" ", tagged) if self.user_dictionary else tagged

    def _open(self) -> Any:
        folder = Path(self.dictionary or BUNDLED_DICTIONARY)
        if not (folder / "sys.dic").is_file():
            raise ValueError(f"{folder} is not a compiled MeCab dictionary: it has no sys.dic.")
        if self.user_dictionary is None:
            return self._open_with(folder)
        # MeCab checks the file before we read it.
        mecab = self._open_with(folder, self.user_dictionary)
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            respelt = compile_respelt(self.user_dictionary, folder, normalize, Path(scratch))
            return self._open_with(folder, self.user_dictionary, respelt) if respelt else mecab

    def _open_with(self, folder: Path, *user_dictionaries: str | Path) -> Any:
        options = ["-d", str(folder), "-r", str(BUNDLED_DICTIONARY / "mecabrc"), "-O", ""]
        options += ["-F", self.known, "-U", self.unknown, "-E", ""]
        if user_dictionaries:
            # MeCab reads this option as a row of CSV.
            paths = (str(path).replace('"', '""') for path in user_dictionaries)
            options += ["-u", ",".join(f'"{path}"' for path in paths)]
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
    """The plain, normalised and tagged texts, each followed by NUL."""
    return "\0".join([*[tagger.parse(normalize(plain_text(text))) for text in texts], ""])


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
    workers = Parallel(n_jobs, return_as="generator", initializer=_follow_parent)
    with _ctrl_c_held():
        results: Iterable[Result] = workers(map(delayed(function), batches))
    return results


@contextmanager
def _ctrl_c_held() -> Iterator[None]:
    """Workers started inside this inherit the hold, and so print no traceback while they load."""
    if sys.platform == "win32":
        yield
        return
    # Either helper process would lift the hold as it started.
    for package in ("multiprocessing", "joblib.externals.loky.backend"):
        import_module(f"{package}.resource_tracker").ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent: Any = multiprocessing.parent_process()

    def watch() -> None:
        # joblib gives a worker a handle on its parent only on Windows, where orphans keep its id.
        if parent.sentinel is not None:
            parent.join()
        while parent.sentinel is None and os.getppid() == parent.pid:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
