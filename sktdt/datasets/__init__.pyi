from ._sample import load_sample as load_sample
from ._stream import iter_stream as iter_stream
from ._stream import make_stream as make_stream
