"""A `cached_property` that takes no lock, as that of Python 3.12 does not.

Python 3.11's has one lock for all instances. A column's properties call each other in varying
orders, so two threads that read different columns could deadlock.
"""

import functools
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property(functools.cached_property):
        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            if self.attrname not in vars(instance):
                vars(instance)[self.attrname] = self.func(instance)
            return vars(instance)[self.attrname]


__all__ = ["cached_property"]
