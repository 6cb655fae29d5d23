from ._compare import compare_methods as compare_methods
from ._split import SeedSplit as SeedSplit
from ._split import StreamSplit as StreamSplit
from ._stream import evaluate_stream as evaluate_stream
from ._sweep import sweep_thresholds as sweep_thresholds
from ._tracking import evaluate_tracking as evaluate_tracking
from ._tracking import sweep_tracking as sweep_tracking
