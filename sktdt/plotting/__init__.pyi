from ._det_cost import DetCostDisplay as DetCostDisplay
from ._hmm import HMMDisplay as HMMDisplay
from ._stories import StoriesDisplay as StoriesDisplay
from ._timeline import TimelineDisplay as TimelineDisplay
from ._unfolding import UnfoldingDisplay as UnfoldingDisplay
