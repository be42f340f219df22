"""Whether workers may be forks of this process, which then need not import or compile again.

That is safe only where we know what the process has done, and so only on the command line. A
caller's own OpenMP threads, for one, would hang a fork. Only Linux's libraries survive one.
"""

import sys

_is_allowed = False


def allow() -> None:
    global _is_allowed
    _is_allowed = sys.platform == "linux"


def is_allowed() -> bool:
    return _is_allowed
