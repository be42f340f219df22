"""From format 3 to 4. Each module here is one area, and lists its steps in `STEPS`.

The modules take their turns in alphabetical order.
"""

from importlib import import_module
from pkgutil import iter_modules

_AREAS = sorted(module.name for module in iter_modules(__path__))

STEPS = [step for area in _AREAS for step in import_module(f"{__name__}.{area}").STEPS]
