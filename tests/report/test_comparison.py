from ordinalkit.core.arguments import argument, as_flag
from ordinalkit.report.comparison import leaderboard_html, leaderboard_text
from ordinalkit.report.findings import Leaderboard, Standing


def standing(model, mae, parameters=""):
    means, spreads = {"mae": mae, "amae": mae, "accuracy": 0.5}, {"mae": 0.1}
    timing = {"runs": 5, "planned": 5, "seconds": 1.0}
    return Standing(
        model=model, complexity=0, means=means, spreads=spreads, parameters=parameters, **timing
    )


STANDINGS = [standing("pom", 0.5, "link=<i>"), standing("baseline", 1.0)]
BOARD = Leaderboard("mae", STANDINGS, "baseline", remarks=["Use " + argument("time", "day") + "."])


def test_the_terminal_shows_the_table_and_then_the_verdict_with_flags():
    assert leaderboard_text("A table", BOARD, "5 folds", as_flag).splitlines() == [
        "A table",
        "Means over 5 folds, on held-out rows. mae: mean absolute error; lower is better.",
        "",
        "model       mae   ± sd   amae  accuracy   time  parameters",
        "--------  -----  -----  -----  --------  -----  -----------------------",
        "pom       0.500  0.100  0.500     0.500  1.0 s  link=<i>",
        "baseline  1.000  0.100  1.000     0.500  1.0 s  always the median level",
        "",
        "The best model is pom: mae 0.500 against 1.000 for the baseline.",
        "Its error is 50% lower than that of the baseline, which ignores the columns.",
        "Use --time day.",
    ]


def test_a_notebook_shows_the_verdict_the_table_and_the_notes_as_text():
    view = leaderboard_html("<i>", BOARD, "5 folds", ["A note on <i>."])
    assert "<strong>The best model is pom" in view
    assert view.count("&lt;i&gt;") == 3
    assert "<i>" not in view
