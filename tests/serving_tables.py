"""A small table with every kind of column but text, for the tests of dicts and of export."""

import hashlib

import numpy as np
import pandas as pd

LEVELS = ["low", "medium", "high"]
SCHEMA = {
    "age": {"missing": [-99], "recode": {"89 or older": 89, "-1": 18}},
    "site": {"missing": ["Withheld"], "recode": {"Nord": "north"}},
    "user": {"kind": "entity"},
}


def table(n_rows=400, seed=0):
    """Return the columns, and a rating that depends on each of them."""
    rng = np.random.default_rng(seed)
    users, days = rng.integers(40, size=n_rows), rng.uniform(0, 900, n_rows)
    ticks = rng.random((n_rows, 3)) < 0.5
    options = np.array(["Bus", "Bike", "Web (news; blogs)"])
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n_rows).astype(float),
            "income": np.exp(rng.normal(size=n_rows) * 2).round(2),
            "site": rng.choice(["north", "south", "west"], n_rows),
            "plan": rng.choice(["a", "b", "c", "d"], n_rows),
            "mood": rng.choice(["Disagree", "Neutral", "Agree"], n_rows),
            "member": np.where(rng.random(n_rows) < 0.4, "yes", None),
            "user": [f"Person {number}" for number in users],
            "seen": (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).floor("min"),
            "uses": ["; ".join(rng.permutation(options[row])) or None for row in ticks],
        }
    )
    latent = X.age / 15 + (X.site == "west") + np.sin(users) + ticks[:, 0] + np.sin(days / 58)
    latent += (X.mood == "Agree") + rng.normal(size=n_rows) / 2
    X["seen"] = X.seen.dt.strftime("%Y-%m-%d %H:%M")
    for name in ("age", "site", "seen"):
        X[name] = X[name].mask(rng.random(n_rows) < 0.05)
    return X, pd.qcut(latent, 3, labels=LEVELS)


def new_rows():
    """Return later rows, with blanks, codes and unseen categories."""
    X = table(60, seed=1)[0]
    X.loc[:4, "site"] = ["east", "Nord", "Withheld", "NORTH", "N/A"]
    X.loc[20:21, "site"] = ["west ", " south"]
    X.loc[[0, 6], "plan"], X.loc[7:9, "user"] = "z", ["Someone new", "person 3", None]
    X.loc[10:11, "age"], X.loc[12, "seen"] = [-99, -1], "2025-06-01 12:00"
    X.loc[13:15, "uses"] = ["bus;Tram", "blogs", "Web (news; blogs)"]
    X.loc[16, "member"], X.loc[17, "income"] = "No", np.nan
    return X


def feed(inputs, X):
    """Return a frame as the inputs of an ONNX file, the way that the docs say."""
    found = {}
    for name, column, holds in inputs:
        cells = X[column]
        if holds == "digest":
            cells = cells.map(digest, na_action="ignore")
        if holds.startswith("days since"):
            cells = (pd.to_datetime(cells) - pd.Timestamp(0)) / pd.Timedelta(days=1)
        is_text = holds in ("label", "digest", "options")
        found[name] = cells.fillna("").to_numpy(object) if is_text else cells.to_numpy(float)
    return found


def digest(label):
    return hashlib.blake2b(label.casefold().encode(), digest_size=8).hexdigest()
