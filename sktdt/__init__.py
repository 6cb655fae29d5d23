"""Topic detection and tracking for Japanese news, as scikit-learn estimators."""

import lazy_loader

# Names load on first use, so that `sktdt --help` does not wait for scikit-learn and numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
