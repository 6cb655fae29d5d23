from ._archive import FORMAT_VERSION as FORMAT_VERSION
from ._archive import load as load
from ._archive import save as save
from ._lock import lock as lock
from ._streams import DetectionStream as DetectionStream
from ._streams import TrackingStream as TrackingStream
