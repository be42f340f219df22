from unittest.mock import patch
from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets
from scipy.stats import spearmanr
from sklearn.utils import Bunch

from ordinalkit import datasets
from tests.reference import MELANOMA, partition, shared

GENERATORS = [datasets.make_linear, datasets.make_spiral, datasets.make_saddle]


@pytest.mark.parametrize("name", datasets.BUILT_IN)
def test_a_built_in_table_has_a_named_ordered_target_and_never_changes(name):
    X, y = datasets.load(name)
    assert isinstance(X, pd.DataFrame)
    assert X.index.equals(y.index)
    assert y.cat.ordered
    assert isinstance(y.name, str)
    assert y.name not in X
    assert y.value_counts().min() > 40
    again = datasets.load(name.upper().replace("-", "_"))
    assert X.equals(again[0])
    assert y.equals(again[1])


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(ValueError, match="Did you mean 'diabetes'"):
        datasets.load("diabetis")


def test_diabetes_grades_rise_with_progression():
    _, y = datasets.load_diabetes()
    scores = pd.Series(sklearn.datasets.load_diabetes().target).groupby(y, observed=True)
    assert np.all(scores.max().to_numpy()[:-1] < scores.min().to_numpy()[1:])
    assert np.ptp(scores.size()) < 8


def test_balance_scale_is_the_published_table():
    X, y = datasets.load_balance_scale()
    assert y.value_counts(sort=False).tolist() == [288, 49, 288]
    X_train, y_train, X_test, y_test = partition("balance-scale", standardize=False)
    published = np.column_stack([np.vstack([X_train, X_test]), np.r_[y_train, y_test]])
    ours = np.column_stack([X, y.cat.codes + 1])
    np.testing.assert_array_equal(np.unique(ours, axis=0), np.unique(published, axis=0))


@pytest.mark.parametrize("make", GENERATORS)
@pytest.mark.parametrize("n_classes", [2, 7, 50])
def test_generators_fill_every_class_equally(make, n_classes):
    X, y = make(103, n_classes=n_classes, random_state=1)
    assert len(X) == 103
    assert list(y.cat.categories) == list(range(1, n_classes + 1))
    assert np.ptp(y.value_counts()) <= 1
    assert not X.equals(make(103, n_classes=n_classes, random_state=2)[0])


@pytest.mark.parametrize(
    ("make", "score"),
    [
        (datasets.make_linear, lambda X: X.x1 + X.x2 / 2 + X.x3 / 3 + X.x4 / 4 + X.x5 / 5),
        (datasets.make_spiral, lambda X: np.hypot(X.x1, X.x2)),
        (datasets.make_saddle, lambda X: X.x1 * X.x2),
    ],
)
def test_generated_labels_follow_their_shape_until_noise_drowns_it(make, score):
    def agreement(noise):
        X, y = make(noise=noise, random_state=0)
        return spearmanr(score(X), y.cat.codes).statistic

    assert agreement(0) > 0.94
    assert agreement(5) < 0.4


@pytest.mark.parametrize(
    "bad", [{"n_samples": 3}, {"n_classes": 1}, {"noise": -1}, {"noise": np.nan}, {"n_features": 0}]
)
def test_generators_refuse_bad_arguments(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        datasets.make_linear(**bad)


def fetch(name, labels, published_as=None, **arguments):
    bunch = Bunch(
        data=pd.DataFrame({"a": range(len(labels))}),
        target=pd.Series(labels, name="class"),
        details={"name": published_as or name},
    )
    with patch("sklearn.datasets.fetch_openml", autospec=True, return_value=bunch) as mock:
        return *datasets.fetch_openml(name, **arguments), mock.call_args.kwargs


@pytest.mark.parametrize("labels", [[10.0, 2.0, 1.0], pd.Categorical(["10", "2", "1"])])
def test_openml_numbers_are_in_numeric_order(labels):
    _, y, asked = fetch("ERA", labels, version=1)
    assert (asked["name"], asked["version"], asked["as_frame"]) == ("ERA", 1, True)
    assert y.tolist() == [10, 2, 1]
    assert list(y.cat.categories) == [1, 2, 10]
    assert y.cat.ordered


def test_openml_text_labels_take_their_known_order_and_unlabelled_rows_go():
    X, y, asked = fetch(40975, pd.Categorical(["good", None, "acc", "unacc"]), "car")
    assert asked["data_id"] == 40975
    assert list(y.cat.categories) == ["unacc", "acc", "good", "vgood"]
    assert (X["a"].tolist(), y.tolist(), y.name) == ([0, 2, 3], ["good", "acc", "unacc"], "class")
    assert X.index.equals(y.index)


def test_other_openml_text_labels_need_an_order():
    with pytest.raises(ValueError, match="order is unknown"):
        fetch("other", ["b", "c", "a"])
    assert fetch("other", ["b", "c", "a"], order=["c", "b", "a"])[1].cat.codes.tolist() == [1, 0, 2]
    assert fetch("other", ["1", "2", "3"], order=["3", "1", "2"])[1].cat.codes.tolist() == [1, 2, 0]


def test_openml_out_of_reach_names_the_built_in_data():
    with (
        patch("sklearn.datasets.fetch_openml", side_effect=URLError("no route")),
        pytest.raises(OSError, match=r"no route.*'diabetes'"),
    ):
        datasets.fetch_openml("ERA")


def write(folder, files):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder


ROWS = "0.5 1 1\n-2e-1 3 2\n"


def test_partitions_come_in_numeric_order_from_either_folder(tmp_path):
    files = {f"{part}_a.b.{k}": f"{k} 1\n" for part in ("train", "test") for k in (10, 2, 0)}
    inner = write(tmp_path / "a.b" / "matlab", files | {"README": "notes", "train_a.b.0~": ""})
    for folder in (inner, str(inner.parent)):
        found = datasets.load_partitions(folder)
        assert [(p.name, p.number, p.X_test.item()) for p in found] == [
            ("a.b", k, k) for k in (0, 2, 10)
        ]


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "\ufeff0.5 1 1\r\n\r\n-0.2 3 2\r\n\r\n",
        "  0.5\t1\t1.0 \n  -0.2\t3\t2.0e+00",
        "0.5,1,1\n-0.2, 3, 2\n",
    ],
)
def test_partition_files_as_people_save_them(tmp_path, text):
    (found,) = datasets.load_partitions(write(tmp_path, {"Train_a.0": text, "test_a.0": ROWS}))
    np.testing.assert_array_equal(found.X_train, [[0.5, 1], [-0.2, 3]])
    assert found.y_train.tolist() == [1, 2]
    assert found.y_train.dtype.kind == "i"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 2 1\n\n1 2\n", "line 3: it has 2 values, but line 1 has 3"),
        ("a b y\n1 2 1\n", "line 1: .*'a'.* no header"),
        ("0,5 1,5 1\n", "line 1: .*'0,5'.*decimal points"),
        ("1 2 1\n1 NaN 2\n", "line 2: a value is missing"),
        ("1 2 1\n1 2 0.5\n", "line 2: the label is 0.5"),
        ("\n", "is empty"),
        ("1\n2\n", "one column"),
        ("1 2 3 1\n", "has 4 columns, but test_a.0 has 3"),
    ],
)
def test_a_bad_partition_file_is_named_with_its_fault(tmp_path, text, message):
    with pytest.raises(ValueError, match=rf"train_a\.0.*{message}"):
        datasets.load_partitions(write(tmp_path, {"train_a.0": text, "test_a.0": ROWS}))


@pytest.mark.parametrize(
    ("names", "error", "message"),
    [
        ([], FileNotFoundError, "no partitions"),
        (["train_a.0", "test_a.0", "train_a.1"], FileNotFoundError, r"has no test_a\.1"),
        (["test_a.0"], FileNotFoundError, r"has no train_a\.0"),
        (["train_a.0", "test_b.0"], ValueError, "mixes the datasets 'a', 'b'"),
        (["train_a.1", "train_a.01", "test_a.1"], ValueError, "the same partition"),
    ],
)
def test_a_bad_partition_folder_is_explained(tmp_path, names, error, message):
    with pytest.raises(error, match=message):
        datasets.load_partitions(write(tmp_path, dict.fromkeys(names, ROWS)))


def test_a_wrong_path_is_explained(tmp_path):
    inner = write(tmp_path / "toy" / "matlab", {"train_toy.0": ROWS})
    with pytest.raises(FileNotFoundError, match="datasets inside it: 'toy'"):
        datasets.load_partitions(tmp_path)
    for path in (tmp_path / "absent", inner / "train_toy.0"):
        with pytest.raises(OSError, match="is not a folder"):
            datasets.load_partitions(path)


def test_the_published_partitions_load():
    found = datasets.load_partitions(shared(f"data/partitions/{MELANOMA}"))
    assert [p.number for p in found] == list(range(10))
    for ours, theirs in zip(found[5], partition(MELANOMA, 5, standardize=False), strict=False):
        np.testing.assert_array_equal(ours, theirs)
