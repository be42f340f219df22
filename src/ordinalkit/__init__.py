"""Predict ordered labels: disease stages, ratings, survey answers.

The public interface is what ``__all__`` lists here and in the modules ``datasets``,
``experiments``, ``metrics`` and ``plots``. Names load on first use, so that the command line
starts quickly.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
