from ._articles import Articles as Articles
from ._articles import as_articles as as_articles
from ._events import EventExtractor as EventExtractor
from ._nouns import NounExtractor as NounExtractor
from ._tfidf import ProbabilisticTfidf as ProbabilisticTfidf
