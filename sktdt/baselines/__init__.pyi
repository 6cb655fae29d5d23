from ._classification import paper_classifier as paper_classifier
from ._detection import cmu_detector as cmu_detector
from ._detection import paper_detector as paper_detector
from ._tracking import knn_tracker as knn_tracker
from ._tracking import paper_block_tracker as paper_block_tracker
from ._tracking import paper_tracker as paper_tracker
