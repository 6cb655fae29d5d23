"""Spelling and conjugating a verb, so that one event always gets one readable symbol."""

import re

_KANJI = re.compile("[々一-鿿]")

# UniDic's lemmas that news does not write that way, and rare kanji for everyday verbs.
_USUAL_SPELLINGS = dict(
    pair.split(":")
    for pair in """
    為る:する 有る:ある 在る:ある 居る:いる 成る:なる 出来る:できる 遣る:やる 致す:いたす
    無くなる:なくなる 無くす:なくす 為さる:なさる 貰う:もらう 呉れる:くれる 仕舞う:しまう
    見付かる:見つかる 見付ける:見つける 判る:分かる 解る:分かる 現われる:現れる 表わす:表す
    纏める:まとめる 纏まる:まとまる 齎す:もたらす 繋がる:つながる 繋げる:つなげる 繋ぐ:つなぐ
    掛かる:かかる 掛ける:かける 呼び掛ける:呼びかける 近付く:近づく 気付く:気づく
    留まる:とどまる 留める:とどめる 成す:なす 為す:なす 拘わる:関わる 騙す:だます
    撥ねる:はねる 跳ねる:はねる 轢く:ひく 掴む:つかむ 辿る:たどる 怪我:けが 様:よう
    働き掛ける:働きかける 見掛ける:見かける 出掛ける:出かける
    詰め掛ける:詰めかける 手掛ける:手がける 躱す:かわす 仄めかす:ほのめかす
    縺れ込む:もつれ込む 追い付く:追いつく 騙し取る:だまし取る
    """.split()  # noqa: SIM905
)

# Godan verbs, by their last kana: the ending before ない, and the past ending.
_GODAN = {
    "う": ("わ", "った"),
    "く": ("か", "いた"),
    "ぐ": ("が", "いだ"),
    "す": ("さ", "した"),
    "つ": ("た", "った"),
    "ぬ": ("な", "んだ"),
    "ぶ": ("ば", "んだ"),
    "む": ("ま", "んだ"),
    "る": ("ら", "った"),
}
_IRREGULAR_PAST = {"行く": "行った", "逝く": "逝った", "問う": "問うた", "請う": "請うた"}
_I_ROW = dict(zip("うくぐすつぬぶむる", "いきぎしちにびみり", strict=True))


def usual_spelling(written: str, lemma: str) -> str:
    """One spelling for わかる and 分かる, but 帰る stays although its lemma is 返る."""
    if set(_KANJI.findall(written)) <= set(lemma):
        written = lemma
    return _USUAL_SPELLINGS.get(written, written)


def past_form(verb: str, kind: str, endings: list[str], negative: bool) -> str:
    """The plain past of a verb of UniDic's conjugation type `kind`.

    `endings` holds any of "causative", "passive" and "wish", in the order in which they attach.
    """
    for ending in endings:
        if ending == "wish":
            return _stem(verb, kind, ending) + ("たくなかった" if negative else "たかった")
        stem = _stem(verb, kind, "voice")
        short = kind.startswith("五段") or stem.endswith("さ")
        suffixes = ("せる", "させる") if ending == "causative" else ("れる", "られる")
        verb, kind = stem + suffixes[not short], "下一段"
    if negative:
        return _stem(verb, kind, "negative") + "なかった"
    if kind.startswith("五段") and verb[-1] in _GODAN:
        irregular = _IRREGULAR_PAST.get(verb[-2:])
        return verb[:-2] + irregular if irregular else verb[:-1] + _GODAN[verb[-1]][1]
    return _stem(verb, kind, "past") + "た"


def _stem(verb: str, kind: str, before: str) -> str:
    if kind.startswith("五段") and verb[-1] in _GODAN:
        return verb[:-1] + (_I_ROW[verb[-1]] if before == "wish" else _GODAN[verb[-1]][0])
    if verb.endswith("ずる"):
        return verb[:-2] + "じ"
    if verb.endswith("する"):
        if before != "voice":
            return verb[:-2] + "し"
        return verb[:-2] + ("せ" if verb in ("罰する", "発する", "処する") else "さ")
    return verb[:-1]
