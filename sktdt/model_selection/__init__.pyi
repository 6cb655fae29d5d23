from ._split import SeedSplit as SeedSplit
from ._split import StreamSplit as StreamSplit
