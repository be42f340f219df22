from pathlib import Path
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordinalkit.experiments import run
from ordinalkit.experiments.config.files import read_plan
from ordinalkit.experiments.config.places import FileError
from ordinalkit.experiments.orca.ini import SUBSECTIONS, parse_ini
from tests.experiments.helpers import ini, write_partitions
from tests.reference import shared

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
words = st.text("abcxyz_019", min_size=1, max_size=6)
experiments = st.dictionaries(
    words,
    st.dictionaries(st.sampled_from(SUBSECTIONS), st.dictionaries(words, words, max_size=3)),
    min_size=1,
    max_size=3,
)


@pytest.fixture
def read(tmp_path):
    write_partitions(tmp_path / "data")

    def read(text, encoding="utf-8"):
        (tmp_path / "x.ini").write_bytes(text.encode(encoding))
        return read_plan(tmp_path / "x.ini")

    return read


@quick
@given(experiments, st.randoms(use_true_random=True), st.sampled_from(["\n", "\r\n"]))
def test_comments_spaces_and_line_ends_change_nothing(content, random, end):
    lines, numbers = [], {}

    def add(text):
        lines.extend(random.choice([[], [""], ["; a = 1"], ["  # [no]"]]))
        lines.append(random.choice(["", "\t"]) + text + random.choice(["", " ", ";x=2", " ; {y}"]))

    for name, subsections in content.items():
        add(f"[{name}]")
        for subsection, items in subsections.items():
            add(f"{{{subsection}}}")
            for key, value in items.items():
                add(key + random.choice(["=", " = "]) + value)
                numbers[name, subsection, key] = (value, len(lines))
    sections = parse_ini(end.join(lines), Path("x.ini"))
    assert [section.name for section in sections] == list(content)
    assert numbers == {
        (section.name, subsection, key): (item.value, item.line)
        for section in sections
        for subsection, items in section.items.items()
        for key, item in items.items()
    }


def test_any_damage_to_a_file_gives_a_plan_or_a_located_error(read):
    text = ini("SVC1V1", "k = 0.1", "C = 10.^(-1:1)", "num_folds = 3")

    @quick
    @given(st.integers(0, len(text)), st.integers(0, 4), st.text("[]{};#=\n ,.-0a/\\'", max_size=3))
    def check(place, removed, inserted):
        try:
            outcome = read(text[:place] + inserted + text[place + removed :]).tasks
        except FileError as error:
            outcome = "x.ini" in str(error)
        assert outcome

    check()


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (ini().replace("general-conf", "general-config"), 2, "Did you mean 'general-conf'"),
        (ini().replace("{general-conf}", "[general-conf]"), 2, "Did you mean {general-conf}"),
        (ini().replace("algorithm =", "algoritm ="), 7, "Did you mean 'algorithm'"),
        (ini(general="standardize = true"), 5, "Did you mean 'standarize'"),
        (ini(general="cvmetric = kendal"), 5, "Did you mean 'tkendall'"),
        (ini(general="num_folds = 1"), 5, "2 or more"),
        (ini(general="seed = 1.5"), 5, "whole numbers"),
        (ini(general="report_sum = maybe"), 5, "'true'"),
        (ini(general="datasets = again"), 5, "already set on line 4"),
        (ini("SVORM"), 7, "Did you mean 'SVORIM'"),
        (ini(fixed="linkFuncton = logit"), 8, "Did you mean 'linkFunction'"),
        (ini(fixed="linkFunction = probbit"), 8, "Did you mean 'probit'"),
        (ini(fixed="seed = 3"), 8, "belongs under {general-conf}"),
        (ini(fixed="linkFunction"), 8, "key = value"),
        (ini("SVORIM", "C = -1"), 8, "above 0"),
        (ini("SVC1V1", "k = -1"), 8, "gamma"),
        (ini("SVORIM", "C = 0,5"), 8, "one number"),
        (ini("NNPOM", searched="hidenN = 5,10"), 10, "Did you mean 'hiddenN'"),
        (ini("SVORIM", searched="C = 1:1e12"), 10, "limit"),
        (ini("SVORIM", searched="C = system('x')"), 10, "never run as code"),
        (ini("SVORIM", searched="C = -3:-1"), 10, "above 0"),
        (ini("SVORIM", searched="kernelType = 1"), 10, "cannot be searched"),
        (ini("SVR", searched="C = 1:100\nk = 1:100\ne = 1:100"), 1, "1,000,000 cells"),
        (ini("OPBE", "base_algorithm = POM", "C = 1,2"), 10, "no parameter 'C'"),
        (ini(datasets="tinny"), 4, "Did you mean 'tiny'"),
        (ini().replace("= data", "= nowhere"), 3, "no folder nowhere"),
        (ini().replace("= data", "= ~nobody9"), 3, "no folder ~nobody9"),
        (ini().replace("basedir = data\n", ""), 1, "needs `basedir"),
        (ini(name="x" * 101), 1, "at most 100"),
        (ini(name="?" * 100), 1, "too long"),
        *(
            (ini("SVORIM", searched=f"C = {values}"), 10, "A semicolon starts a comment")
            for values in ("1;10;100", "1; 10", "1 ; 10 ; 100", "[1;10]", "1,2;3,4 ; four")
        ),
        (ini("SVORIM", "C = 1;10"), 8, "C would be only 1."),
        (ini(datasets="tiny;tiny"), 4, "datasets would be only tiny."),
        (ini("NNOP", "activationFunction = rbf"), 8, "'sig'"),
        (ini() + ini(name="EXP"), 11, "already began on line 1"),
        ("seed = 1\n" + ini(), 1, "name in brackets"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_a_fault_is_named_with_its_file_and_line(read, text, line, message):
    with pytest.raises(FileError) as caught:
        read(text)
    assert f"x.ini, line {line}: " in str(caught.value)
    assert message in str(caught.value)


def test_files_as_people_save_them_give_the_same_runs(read):
    clean = ini("SVORIM", "kernelType = rbf", "C = 1,10", "cvmetric = amae")
    typed = ini("svorim", "KernelType = 'Gauss'", "c = [1 10];", "CVmetric = AMAE", datasets="all")
    typed = "# Córdoba\n" + typed.replace("= data", "= .\\data\\")
    keys = read(clean).outline.runs
    assert read(typed.replace("\n", "\r\n"), "latin-1").outline.runs == keys
    assert read(typed, "utf-8-sig").outline.runs == keys
    with pytest.raises(FileError, match="Save it as UTF-8"):
        read(typed, "utf-16")
    with pytest.raises(FileError, match="line 1: This is not UTF-8"):
        read(ini(name="método"), "latin-1")


@pytest.mark.parametrize("comment", [";", ";2 values", " ; 10.^(-3:3)", ";; was 5", ";C = 3"])
def test_a_comment_after_values_is_a_comment(read, comment):
    plan = read(ini("SVORIM", searched=f"C = 1,10{comment}", datasets=f"tiny{comment}"))
    assert plan.experiments[0].models[0].grid == {"C": [1, 10]}


def test_namesakes_under_two_basedirs_both_run_and_are_told_apart(read, tmp_path):
    write_partitions(tmp_path / "folds", count=3, seed=1)
    read(ini(name="a") + ini(name="b").replace("= data", "= folds") + ini(name="c"))
    summary = run(tmp_path / "x.ini", out=tmp_path / "out", warn=False).summary()
    assert summary[["dataset", "model", "runs"]].to_numpy().tolist() == [
        ["tiny (data)", "a", 2],
        ["tiny (folds)", "b", 3],
        ["tiny (data)", "c", 2],
    ]
    assert (tmp_path / "out/Results/tiny-b/Predictions/test_tiny.2").exists()


def test_any_name_gives_a_folder_that_windows_allows(read, tmp_path):
    names = ["a:b", "a*b", 'a?<"|>', "../..\\up", "etc.", "año 1"]
    read("".join(ini(name=name) for name in names))
    run(tmp_path / "x.ini", out=tmp_path / "out", warn=False)
    folders = [path.parent.name for path in tmp_path.glob("out/Results/*/results_test.csv")]
    assert sorted(map(unquote, folders)) == sorted(f"tiny-{name}" for name in names)
    assert "tiny-año 1" in folders
    assert not any(set(name) & set('<>:"/\\|?*') or name[-1] in ". " for name in folders)
    assert "\ntiny-a:b," in (tmp_path / "out/Results/mean-results_test.csv").read_text("utf-8")


def test_basedir_is_tried_from_the_working_directory_first(read, tmp_path, monkeypatch):
    write_partitions(tmp_path / "elsewhere/data", count=3)
    assert len(read(ini()).tasks) == 2
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert len(read(ini()).tasks) == 3


@pytest.mark.parametrize(("name", "n_runs"), [("published", 270), ("nnpom-melanoma", 10)])
def test_orcas_own_files_are_read_unchanged(name, n_runs):
    assert len(read_plan(shared(f"experiments/{name}.ini")).tasks) == n_runs
