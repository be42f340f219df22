import errno
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from ordinalkit.data.reading.options import ReadOptions
from ordinalkit.experiments import Dataset, Experiment, Model, run
from ordinalkit.experiments.config.files import read_plan
from ordinalkit.experiments.config.places import FileError
from ordinalkit.experiments.config.toml_schema import DatasetTable
from ordinalkit.prediction.column_roles import assign_roles
from tests.experiments.helpers import ROOT, outcome, write_partitions
from tests.problems import graded
from tests.reference import shared

DATA = 'datasets = ["data/tiny"]\n'
MODELS = 'models = ["baseline"]\n'


@pytest.fixture
def file(tmp_path):
    write_partitions(tmp_path / "data", count=3)

    def file(text):
        (tmp_path / "x.toml").write_text(text, encoding="utf-8")
        return tmp_path / "x.toml"

    return file


def test_a_file_means_what_the_python_objects_mean(file, tmp_path):
    path = file(
        f"""{DATA}metric = "AMAE"\ninner_folds = 2\nseed = 4\nprepare = "standardize"
        [[models]]
        model = "sklearn.tree.DecisionTreeClassifier"
        name = "tree"
        settings = {{ splitter = "random", class_weight = {{ 1 = 2 }} }}
        grid = {{ max_depth = [1, "None"], min_samples_leaf = "1:2" }}
        """
    )
    tree = Model(
        "sklearn.tree.DecisionTreeClassifier",
        name="tree",
        settings={"splitter": "random", "class_weight": {1: 2}},
        grid={"max_depth": [1, None], "min_samples_leaf": [1, 2]},
    )
    data = Dataset.from_partitions(tmp_path / "data/tiny")
    same = Experiment([data], [tree], metric="amae", inner_folds=2, seed=4, prepare="standardize")
    results = run(path)
    assert not results.failures
    assert outcome(results) == outcome(run(same))


def test_datasets_are_tables_built_ins_and_folders(file, tmp_path):
    write_partitions(tmp_path / "data", "Other", count=3)
    X, y = graded(40)
    table = pd.DataFrame({"grade": np.array(["lo", "mid", "hi"])[y], "x": X[:, 0].round(2)})
    table.assign(n=np.arange(40) % 3 + 1, who=np.arange(40) // 2).to_csv(
        tmp_path / "t.csv", index=False
    )
    plan = read_plan(
        file(
            f"""{MODELS}[splits]\nfolds = 3\nfirst = 2
            [[datasets]]\nall_in = "data"
            [[datasets]]\nsource = "balance-scale"\nfolds = 2\nrepeats = 2
            [[datasets]]\nsource = "t.csv"\nname = "survey"\ntarget = "grade"
            order = ["lo", "mid", "hi"]\nweight = "n"\ngroup = "who"
            """
        )
    )
    datasets = plan.experiments[0].datasets
    assert [(each.name, each.n_splits) for each in datasets] == [
        ("Other", 2),
        ("tiny", 2),
        ("balance-scale", 4),
        ("survey", 3),
    ]
    assert datasets[-1].order == ["lo", "mid", "hi"]
    assert datasets[-1].rows.weights.sum() == 79
    assert len(set(datasets[-1].rows.groups)) == 20


def test_a_setting_may_be_another_model(file):
    base = '{ model = "sklearn.linear_model.Ridge", settings = { tol = 0.5 } }'
    text = f'{DATA}[[models]]\nmodel = "svr"\nsettings.estimator = {base}\ngrid.alpha = [1, 2]'
    recipe = read_plan(file(text)).tasks[0].recipe
    assert repr(recipe.pipeline[-1].estimator) == repr(Ridge(tol=0.5, random_state=0))
    assert recipe.grid == [("model__estimator__alpha", [1, 2])]


def test_a_table_takes_every_option_that_says_how_to_read_one():
    options = set(signature(ReadOptions).parameters) | set(signature(assign_roles).parameters)
    assert options - {"table", "for_effects", "draws_folds", "finds_drift", "ask"} <= {
        field.alias or name for name, field in DatasetTable.model_fields.items()
    }


def test_a_table_is_read_with_its_encoding_decimal_mark_and_sheet(file, tmp_path):
    frame = pd.DataFrame({"x": ["1,125", "2,250"] * 6, "grade": ["нет", "да"] * 6})
    frame.to_csv(tmp_path / "t.csv", sep="\t", index=False, encoding="cp1251")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as workbook:
        frame.head(1).to_excel(workbook, sheet_name="a", index=False)
        frame.assign(x=[1.125, 2.25] * 6).to_excel(workbook, sheet_name="b", index=False)
    order = 'order = ["нет", "да"]'
    text = table(order, 'encoding = "cp1251"', 'decimal = "comma"')
    plan = read_plan(file(f'{text}\n[[datasets]]\nsource = "t.xlsx"\nsheet = 2\n{order}'))
    found = [dataset.rows.X["x"].tolist() for dataset in plan.experiments[0].datasets]
    assert found == [[1.125, 2.25] * 6] * 2
    assert "Use `target` for another" in plan.notices[0]


@pytest.mark.parametrize("missing", ['["Unsure", -99]', '{ grade = "Unsure", x = [-99] }'])
def test_a_table_is_read_with_its_separator_header_and_missing_codes(file, tmp_path, missing):
    rows = ["1.5~1", "-99~2", "2.5~Unsure", "3.5~2", "0.5~1"]
    (tmp_path / "t.csv").write_text("\n".join(["first~draft", "x~grade", *rows * 3]))
    plan = read_plan(file(table('separator = "~"', "header = 2", f"missing = {missing}")))
    (dataset,) = plan.experiments[0].datasets
    assert dataset.order == [1, 2]
    assert dataset.rows.X["x"].tolist() == pytest.approx([1.5, np.nan, 3.5, 0.5] * 3, nan_ok=True)


def test_advice_is_in_the_files_own_spelling(file, tmp_path):
    (tmp_path / "t.csv").write_text(
        "x,grade\n" + "".join(f"{n}.5,{n % 3 * 2}\n" for n in range(20))
    )
    notices = read_plan(file(table())).outline.notices
    assert any(notice.endswith("add order = [0, 2, 4]") for notice in notices)
    assert {type(notice) for notice in notices} == {str}


def test_the_machines_fault_is_not_blamed_on_a_line(file, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device", "cache")

    monkeypatch.setattr("ordinalkit.experiments.config.toml_plan.load_problem", full)
    with pytest.raises(OSError, match="No space left on device: 'cache'"):
        read_plan(file(f'{MODELS}datasets = "diabetes"'))


def test_a_file_in_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "x.toml").write_text(table('name = "Córdoba"'), encoding="cp1252")
    with pytest.raises(FileError, match="line 4: This is not UTF-8"):
        read_plan(tmp_path / "x.toml")


@pytest.mark.parametrize("code", ["def fit(:", "raise RuntimeError"])
def test_a_fault_in_the_users_module_is_one_message(file, tmp_path, monkeypatch, code):
    (tmp_path / "faulty.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(FileError, match=r"line 6: Cannot import 'faulty': \w+Error"):
        read_plan(file(model('model = "faulty.Mine"')))


def test_fewer_folds_than_were_asked_for_are_noted(file, tmp_path):
    (tmp_path / "t.csv").write_text("x,grade\n" + "1.5,1\n2.5,2\n" * 3)
    notices = read_plan(file(table("folds = 10", "repeats = 2"))).notices
    assert "t.csv: There are only enough rows or groups for 6 folds." in notices


def table(*lines):
    return f'{MODELS}[[datasets]]\nsource = "t.csv"\n' + "\n".join(lines)


def own(function):
    return f'{DATA}{MODELS}metrics = [{{ function = "{function}", greater_is_better = true }}]'


def model(*lines):
    return f'{DATA}[[models]]\nmodel = "baseline"\n\n[[models]]\n' + "\n".join(lines)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (f'{DATA}\n[[modles]]\nmodel = "pom"', 3, "Did you mean 'models'"),
        (f"{DATA}{MODELS}inner_fold = 3", 3, "Did you mean 'inner_folds'"),
        (f"{DATA}{MODELS}folds = 3", 3, "under [splits]"),
        (f"{DATA}{MODELS}[splits]\nseed = 3", 4, "top of the file"),
        (f"{DATA}{MODELS}[splits]\n\nfolds = 1", 5, "folds should be greater than or equal to 2"),
        (f'{DATA}{MODELS}seed = "one"', 3, "seed should be a valid integer"),
        (f'{DATA}{MODELS}metric = "acuracy"', 3, "Did you mean 'accuracy'"),
        (f'{DATA}{MODELS}metrics = [\n"mae",\n"kendal",\n]', 5, "Did you mean 'kendall'"),
        (f'{DATA}{MODELS}prepare = "standardise"', 3, "Did you mean 'standardize'"),
        (f'{DATA}models = [\n  "pom",\n  "svorm",\n]', 4, "Did you mean 'svorim'"),
        (f"{DATA}models = [pom]", 2, "not valid TOML"),
        (f'{DATA}models = ["pom",\n', 2, "not valid TOML"),
        (f"{DATA}models = [3]", 2, "should be a table"),
        (model('name = "x"'), 5, "`model` is missing"),
        (model('model = "baseline"'), 6, "Two models are called 'baseline'"),
        (model('model = "svorim"', "C = 3"), 7, "go in its `settings`"),
        (model('model = "svorim"', "[models.grid]", "C = [1]", "gama = [1]"), 9, "mean 'gamma'"),
        (model('model = "svorim"', 'settings = { kernel = "rfb" }'), 7, "'rbf'"),
        (model('model = "svorim"', "grid.C = 3"), 7, "a list of values"),
        (model('model = "svorim"', 'grid.C = "1:1e12"'), 7, "limit"),
        (model('model = "svorim"', "settings.C = 1", "grid.C = [1]"), 8, "given twice"),
        (model('model = "sklearn.svm.SVC"', "settings.C = -1"), 7, "'C' parameter"),
        (model('model = "sklearn.svm.SVCC"'), 6, "Did you mean 'SVC'"),
        (model('model = "sklearn.svm.SVR"'), 6, "not a scikit-learn classifier"),
        (model('model = "absent_package.Model"'), 6, "Cannot import"),
        (model('model = "sklearn.ensemble.StackingClassifier"'), 6, "needs `estimators`"),
        (
            model('model = "sklearn.ensemble.VotingClassifier"', "settings.estimators = []"),
            7,
            "needs",
        ),
        (f'{DATA}{MODELS}metric = ["mae"]', 3, "list further ones in `metrics`"),
        (f'{DATA}{MODELS}metric = "mine.harm"', 3, '{ function = "mine.harm", greater_is_better'),
        (f'{DATA}{MODELS}[metric]\nfunction = "a.b"\ngreater_is_beter = true', 5, "Did you mean"),
        (own("harm"), 3, "write 'mine.harm'"),
        (own("math.pi"), 3, "needs a function"),
        (own("ordinalkit.metrics.mae"), 3, "already use the name 'mae'"),
        (own("sklearn.metrics.f1_score"), 3, "tiny: The metric f1_score failed: ValueError"),
        (f'{DATA}{MODELS}metric = "mean_cost"', 3, "Give it as `costs`"),
        (f"{DATA}{MODELS}costs = [[0, 1], [1, 0]]", 3, "for 2 levels, but there are 3"),
        (f"{DATA}{MODELS}costs = [0, 1]", 3, "a list of rows"),
        (f'{MODELS}[[datasets]]\nall_in = "data"\ncosts = "absent.csv"', 4, "absent.csv"),
        (model('model = "os.getcwd"'), 6, "not a scikit-learn estimator class"),
        (f'{MODELS}datasets = ["diabetis"]', 2, "Did you mean 'diabetes'"),
        (f'{MODELS}[[datasets]]\nsource = "data/tiny"\nfolds = 3', 4, "cannot apply"),
        (f'{MODELS}[[datasets]]\nsource = "diabetes"\ntraget = "y"', 4, "Did you mean 'target'"),
        (f'{MODELS}[[datasets]]\nsource = "t.csv"\ntarget = "grde"', 4, "Did you mean 'grade'"),
        (f'{MODELS}[[datasets]]\nsource = "t.csv"', 2, '  order = ["'),
        (f'{MODELS}[[datasets]]\nname = "x"', 2, "either `source` or `all_in`"),
        (f'{MODELS}[datasets]\n\nall_in = "absent"', 4, "no folder"),
        (table('name = "t"', "missing = { x = true }"), 5, "missing should be a list"),
        (table('name = "t"', "missing = { grde = [9] }"), 5, "Did you mean 'grade'"),
        (table('name = "t"', 'separator = "::"'), 5, "`separator` must be one character"),
        (table('name = "t"', 'drop = ["y"]'), 5, "'y'"),
        (table('name = "t"', 'order = ["lo", "hi"]'), 5, "'mid'"),
        (table("bins = 2.5"), 4, "a number of grades"),
        (table('bins = "3"'), 4, "a number of grades"),
        (table("bins = [2, 1]", 'target = "x"'), 4, "rising order"),
        (table('order = "lo,mid,hi"'), 4, "a list of labels"),
        (f'{MODELS}datasets = ["~nobody9/t.csv"]', 2, "no file"),
        (MODELS + r'datasets = ["data\tiny"]', 2, "/ in place of"),
        (MODELS + r'datasets = ["C:\Users\t.csv"]', 2, "/ in place of"),
        (f"{DATA}models = [“pom”]", 2, "straight quotes"),
        (f"{DATA}{MODELS}seed =\N{NO-BREAK SPACE}1", 3, "no-break space"),
        (f"{DATA}{MODELS}metric = mae", 3, "Text goes in quotes"),
        (f"{DATA}{MODELS}score_training = True", 3, "lower case"),
        (f"{DATA}{MODELS}; a remark", 3, "starts with #"),
        (f'{DATA}{MODELS}[[models]]\nmodel = "pom"', 3, "not both"),
        (model('model = "svorim"', "grid.C = [.1, 1]"), 7, "starts with a digit"),
        (model('model = "svorim"', "grid.C = 1:5"), 7, "vector goes in quotes"),
        (model('model = "svorim"', "settings.order = 3"), 7, "a list of labels"),
        (model('model = "opbe"', 'settings.estimator = "pom"'), 7, '{ model = "name"'),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_a_fault_is_named_with_its_file_and_line(file, tmp_path, text, line, message):
    (tmp_path / "t.csv").write_text("x,grade\n" + "1,lo\n2,mid\n3,hi\n" * 4)
    with pytest.raises(FileError) as caught:
        read_plan(file(text))
    assert f"x.toml, line {line}: " in str(caught.value)
    assert message in str(caught.value)


@pytest.mark.slow
def test_the_accuracy_benchmark_covers_every_dataset():
    shared("data/partitions")
    experiment = read_plan(ROOT / "benchmarks/accuracy.toml").experiments[0]
    assert len(experiment.datasets) == 16
    assert "pcdoc" in [each.name for each in experiment.models]
