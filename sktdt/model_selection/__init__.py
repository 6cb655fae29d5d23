"""Splitters, protocols and threshold sweeps that respect the order of a news stream."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
