from ._classifier import Explanation as Explanation
from ._classifier import SequenceTopicClassifier as SequenceTopicClassifier
