"""Draw a fit's random seed, and pass it on to the estimators within a model."""

from typing import Any, overload

from numpy.random import RandomState
from sklearn.base import clone
from sklearn.utils import check_random_state

from ordinalkit.core.nesting import keys_named


@overload
def draw_seed(random_state: int | RandomState) -> int: ...
@overload
def draw_seed(random_state: None) -> None: ...
def draw_seed(random_state: int | RandomState | None) -> int | None:
    """Return the one number from which all of a fit's draws follow, or None for None.

    A model that always needs a seed passes ``check_random_state(random_state)``.
    """
    return None if random_state is None else int(check_random_state(random_state).randint(2**30))


def seeded(template: Any, seed: int | None) -> Any:
    """Return a clone of `template`, with `seed` wherever a random_state is None."""
    model = clone(template)
    if seed is None:
        return model
    params = model.get_params()
    unset = [key for key in keys_named(model, "random_state") if params[key] is None]
    return model.set_params(**dict.fromkeys(unset, seed))
