from ._archive import Archive as Archive
from ._intake import Additions as Additions
from ._selection import Selection as Selection
