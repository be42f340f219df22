"""Rows unlike the training rows: new entities, and later dates."""

import numpy as np
import pandas as pd
import pytest

import ordinalkit as ok

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.mark.parametrize("overrule", [None, ["groups"]])
def test_intervals_hold_for_known_and_for_new_entities(overrule):
    rng = np.random.default_rng(0)
    effects = {"user": rng.normal(size=3000), "item": rng.normal(size=3000)}

    def draw(new=()):
        codes = {n: rng.integers(*((200, 3000) if n in new else (0, 200)), 5000) for n in effects}
        latent = sum(effects[name][own] for name, own in codes.items())
        table = pd.DataFrame(
            {name: np.char.add(name, own.astype(str)) for name, own in codes.items()}
        )
        return table, np.digitize(latent + 0.6 * rng.normal(size=5000), np.arange(-3, 3.1, 0.75))

    auto = ok.AutoOrdinal(members=["pom"], overrule=overrule).fit(*draw())
    for new in (), ("user",), ("item",), ("user", "item"):
        table, y = draw(new)
        low, high = auto.predict_interval(table).T
        assert 0.86 < np.mean((low <= y) & (y <= high)) < 0.96, new


def test_trees_do_not_carry_the_last_days_forward():
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=1500)
    table, y = pd.DataFrame({"day": days, "x": rng.normal(size=1500)}), rng.random(1500) < 0.1
    y = (y | (table.x > 1.3)).to_numpy().astype(int)
    y[994:1000] = 1
    auto = ok.AutoOrdinal(members=["forest"]).fit(table[:1000], y[:1000])
    recent = y[750:1000].mean()
    assert auto.predict_proba(table[1000:])[:, 1].mean() == pytest.approx(recent, abs=0.06)
