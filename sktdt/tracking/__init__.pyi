from ._background import count_earlier_uses as count_earlier_uses
from ._decision import DEFAULT_PROBABILITY as DEFAULT_PROBABILITY
from ._nearest_seed import NearestSeedTracker as NearestSeedTracker
from ._phase_tracker import PhaseTracker as PhaseTracker
from ._story_tracker import StoryTracker as StoryTracker
from ._timeline import deciding_column as deciding_column
from ._trail import Sightings as Sightings
from ._trail import Trail as Trail
