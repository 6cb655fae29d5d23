from ._clusterer import OnlineTopicClusterer as OnlineTopicClusterer
from ._cohesion import cluster_cohesion as cluster_cohesion
from ._descriptions import describe_stories as describe_stories
from ._detector import StoryDetector as StoryDetector
from ._supervised import SupervisedStoryDetector as SupervisedStoryDetector
from ._training import LabelledRows as LabelledRows
from ._training import learn_weights as learn_weights
from ._weights import default_weights as default_weights
