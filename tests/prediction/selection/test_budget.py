from ordinalkit.prediction.selection.budget import plan
from ordinalkit.prediction.selection.catalogue import find


def planned(name, n_rows, searched=None, **settings):
    return plan(find(name), n_rows, settings, searched or {})


def test_large_tables_are_sampled_and_approximated_with_a_notice():
    assert planned("svorim", 500).notices == []
    large = planned("svorim", 50_000)
    assert (large.max_rows, large.refit_settings) == (1500, {"n_components": 500})
    assert len(large.notices) == 2
    assert planned("pom", 50_000).max_rows is None
    assert set(planned("stacking", 50_000).refit_settings) == {
        "svorim__n_components",
        "svorex__n_components",
    }


def test_what_the_user_sets_is_left_alone():
    assert planned("svorim", 50_000, n_components=None).refit_settings == {}
    assert planned("svorim", 50_000, {"n_components": [50, 100]}).refit_settings == {}
    assert planned("svorim", 50_000, kernel="linear").refit_settings == {}
    assert planned("svmop", 100, {"C": [1, 2]}, gamma=0.5).grid == {"C": [1, 2]}
