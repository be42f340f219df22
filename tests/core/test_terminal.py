from ordinalkit.core.output.terminal import aligned


def test_a_long_name_gets_lines_of_its_own_and_the_numbers_stay_in_line():
    rows = [["age", "1.5"], ["How satisfied were you with the food?", "-12.25"]]
    assert aligned(["", "estimate"], rows, "<>", rule=False, width=24) == [
        "     estimate",
        "age       1.5",
        "How satisfied were you",
        "  with the food?",
        "       -12.25",
    ]
