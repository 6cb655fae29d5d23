"""The first half of a detector: from articles to their tokens, and from those to rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from sktdt._undo import whole_or_nothing
from sktdt.detection._parts import PASSTHROUGH, is_matrix, learn_and_transform, transform
from sktdt.text import Articles, NounExtractor, ProbabilisticTfidf, Tokens, as_articles, as_tokens


def default_extractor() -> NounExtractor:
    """The extractor that the shipped weights were fitted with."""
    return NounExtractor(repeat_names=True, opening=150, packed=True)


@dataclass
class Encoder:
    """A detector's fitted transformers by name, and which of them have seen data.

    Stories are named by TF-IDF over tokens. Where the `vectorizer` gives something else, such as
    embeddings, a `namer` is added for that.
    """

    parts: dict[str, Any]
    started: frozenset[str] = field(default_factory=frozenset)

    @property
    def can_work_in_pieces(self) -> bool:
        """Whether a batch gives the same rows in pieces. A part that fits once needs it whole."""
        vectorizer = self.parts["vectorizer"]
        return "vectorizer" in self.started or (
            isinstance(self.parts["extractor"], NounExtractor)
            and isinstance(vectorizer, ProbabilisticTfidf)
            and bool(vectorizer.incremental)
        )

    @property
    def namer(self) -> ProbabilisticTfidf:
        """The vectorizer whose columns are the words of `stories` and `explain`."""
        namer: ProbabilisticTfidf = self.parts.get("namer", self.parts["vectorizer"])
        return namer

    @whole_or_nothing
    def read(self, articles: Articles, learn: bool) -> Articles:
        """Clean articles, with their tokens."""
        if articles.tokens is not None:
            return articles
        if not len(articles):
            return replace(articles, tokens=as_tokens([]))
        articles = as_articles(self._apply("cleaner", articles, learn))
        texts = articles.documents()
        output = self._apply("extractor", texts, learn)
        n_rows = output.shape[0] if hasattr(output, "shape") else len(output)
        if n_rows != len(texts):
            raise ValueError(f"The extractor gave {n_rows} rows for {len(texts)} texts.")
        if isinstance(output, Tokens) or not (is_matrix(output) or output is texts):
            return Articles(articles.texts, articles.titles, articles.dates, as_tokens(output))
        return replace(
            articles, tokens=as_tokens(default_extractor().transform(texts)), features=output
        )

    @whole_or_nothing
    def vectorize(
        self, articles: Articles, learn: bool, raw_counts: bool
    ) -> tuple[Any, sparse.csr_matrix]:
        """For articles that were read: the rows to cluster, and the TF-IDF rows of their tokens."""
        vectorizer, tokens, features = self.parts["vectorizer"], articles.tokens, articles.features
        if features is None and isinstance(vectorizer, ProbabilisticTfidf):
            words = self._apply("vectorizer", tokens, learn)
            return vectorizer.count(tokens or []) if raw_counts else words, words
        if is_matrix(features) and isinstance(vectorizer, ProbabilisticTfidf):
            rows = features
        else:
            rows = self._apply(
                "vectorizer", list(tokens or []) if features is None else features, learn
            )
        if not is_matrix(rows):
            raise ValueError(
                f"The vectorizer must give rows of numbers; got {type(rows).__name__}."
            )
        if "namer" not in self.parts:
            self.parts = self.parts | {"namer": ProbabilisticTfidf()}
        return rows if sparse.issparse(rows) else np.asarray(rows), self._apply(
            "namer", tokens, learn
        )

    def _apply(self, name: str, X: Any, learn: bool) -> Any:
        part, is_first = self.parts[name], name not in self.started
        if not learn:
            return transform(part, X) if not is_first else _on_copy(part, X)
        learnt, output = learn_and_transform(part, X, is_first)
        if is_first or learnt is not part:
            self.parts, self.started = self.parts | {name: learnt}, self.started | {name}
        return output


def _on_copy(part: Any, X: Any) -> Any:
    return X if part == PASSTHROUGH else learn_and_transform(clone(part), X, True)[1]
