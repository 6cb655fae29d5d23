"""The data and helpers of the script that wrote version1/, which names a class of 0.1.0."""

from unittest.mock import patch

from sktdt import persistence

with patch.object(persistence, "TrackingStream", None, create=True):
    from tests.persistence.version1 import write

FOLDER, NEWS, ROWS, TOKENS = write.FOLDER, write.NEWS, write.ROWS, write.TOKENS
export, facts = write.export, write.facts
