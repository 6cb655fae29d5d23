"""Grouping a stream of articles into stories."""

from sktdt.detection._clusterer import OnlineTopicClusterer
from sktdt.detection._cohesion import cluster_cohesion
from sktdt.detection._detector import StoryDetector

__all__ = ["OnlineTopicClusterer", "StoryDetector", "cluster_cohesion"]
