"""Link F1 lost when every article of the labelled streams gains one kind of furniture."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks._common import print_table, streams_parser
from benchmarks.streams import MAIN, STREAMS, load_streams
from sktdt import StoryDetector
from sktdt.metrics import link_f1

# An article's title, its text and its outlet's name give the furnished title and text.
Furnish = Callable[[str, str, str], tuple[str, str]]


def _markup(title: str, text: str, outlet: str) -> tuple[str, str]:
    paragraphs = "".join(f'<p class="body">{line}&nbsp;</p>' for line in text.splitlines())
    return title, (
        f'<nav><a href="https://example.jp/">{outlet} トップ</a></nav><div>{paragraphs}</div>'
        f"<script>track('article');</script><footer>{outlet} 会社案内 採用情報</footer>"
    )


def _suffix(title: str, text: str, outlet: str) -> tuple[str, str]:
    suffix = f"（{outlet}） - ぬるもちポータル"
    return (title + suffix, text) if title else (title, text + suffix)


def _tag(title: str, text: str, outlet: str) -> tuple[str, str]:
    return (f"【{outlet}】{title}", text) if title else (title, f"【{outlet}】{text}")


_SECTIONS = """
    トップ 速報 社会 政治 経済 国際 スポーツ 野球 サッカー 相撲 文化 芸能 科学 医療 教育 暮らし 料理
    旅行 天気 防災 地域 選挙 社説 連載 特集 動画 囲碁 将棋 書評 投書 求人 不動産 催し 通販 占い
    会社案内 採用情報 広告掲載 利用規約 個人情報 お問い合わせ よくある質問 サイトマップ 新規登録
""".split()  # noqa: SIM905
_BLURB = (
    "{}は、創刊から地域の読者とともに歩む総合情報サイトです。政治や経済の動きから、学校行事、"
    "商店街の催し、農作物の出来まで、各地の支局網を生かして毎朝お届けします。紙面ビューアーでは、"
    "朝刊と夕刊を過去三十日分までさかのぼって閲覧できます。家族割引や学生割引もあり、初月の料金は"
    "無料です。配達の一時停止や住所変更は、最寄りの販売店で承ります。災害時には避難所や給水所の"
    "一覧を、どなたにも公開します。読者投稿欄では、俳句、短歌、川柳と、季節の風景を募集中です。"
    "優秀作品には図書券を進呈します。電子版限定の連載小説や、専門家による健康相談も好評です。\n"
)


def _before(furniture: Callable[[str], str]) -> Furnish:
    return lambda title, text, outlet: (title, furniture(outlet) + text)


KINDS: dict[str, Furnish] = {
    "markup": _markup,
    "masthead": _before("【{}】地域の今を毎朝お届け。".format),
    "long masthead": _before(_BLURB.format),
    "menu": _before(lambda outlet: "\n".join([outlet, *_SECTIONS, ""])),
    "menu on one line": _before(lambda outlet: " ".join([outlet, *_SECTIONS, ""])),
    "suffix": _suffix,
    "tag": _tag,
    "footer": lambda title, text, outlet: (
        title,
        f"{text}\n{outlet}のアプリなら、速報も天気も手元で読めます。\n購読のお申し込みは販売店まで。",
    ),
}


def _outlets(n_outlets: int, n_articles: int) -> np.ndarray:
    """An invented outlet for each article. A few are common, and most are rare."""
    rng = np.random.default_rng(0)
    letters = list("北南東西嶺沢霧杉浜峰里野川森泉原")
    endings = ["日報", "新聞", "ウォッチ", "経済", "ナビ", "スポーツ"]
    names = ["".join(rng.choice(letters, 3)) + rng.choice(endings) for _ in range(n_outlets)]
    shares = 1 / np.arange(1, n_outlets + 1)
    return rng.choice(names, n_articles, p=shares / shares.sum())


def furnished(news: pd.DataFrame, furnish: Furnish, n_outlets: int) -> pd.DataFrame:
    """The stream with furniture on every article."""
    outlets = _outlets(n_outlets, len(news))
    titles, texts = zip(*map(furnish, news["title"], news["text"], outlets), strict=True)
    return news.assign(title=titles, text=texts)


def _score(news: pd.DataFrame, mode: str) -> float:
    return link_f1(news["story"], StoryDetector(mode).fit_predict(news))


def main() -> None:
    options = streams_parser(__doc__)
    options.add_argument("--only", choices=STREAMS, nargs="+", default=MAIN)
    options.add_argument("--mode", choices=["online", "retrospective"], default="online")
    options.add_argument("--kinds", choices=KINDS, nargs="+", default=list(KINDS))
    arguments = options.parse_args()
    streams = load_streams(arguments.streams, arguments.only).values()
    clean = np.array([_score(news, arguments.mode) for news in streams])

    def row(kind: str, n_outlets: int) -> list[object]:
        dirty = (furnished(news, KINDS[kind], n_outlets) for news in streams)
        lost = clean - [_score(news, arguments.mode) for news in dirty]
        return [kind, n_outlets, *lost, lost.mean()]

    header = ["Furniture", "Outlets", *arguments.only, "Mean"]
    rows = (row(kind, n_outlets) for kind in arguments.kinds for n_outlets in (1, 300))
    print_table("Link F1 lost", header, rows)


if __name__ == "__main__":
    main()
