from ._phase_segmenter import PhaseSegmenter as PhaseSegmenter
from ._phase_tracker import PhaseTracker as PhaseTracker
from ._story_tracker import StoryTracker as StoryTracker
