from tests.cli.commands import refusal, succeed

TRIAL = "power", "0.2,0.3,0.5", "--odds-ratio", "1.5"


def test_each_arm_is_rounded_up():
    shown = succeed(*TRIAL, "--allocation", "0.667").stdout
    assert "813 rows: 271 controls and 542 treated" in shown
    assert shown.split()[-3:] == ["3", "0.500", "0.600"]


def test_a_size_gives_its_power():
    assert "Power 0.900" in succeed(*TRIAL, "--n", "950").stdout


def test_mistakes_name_the_flags():
    assert "not both" in refusal(*TRIAL, "--n", "600", "--power", "0.9")
    assert "--odds-ratio" in refusal("power", "0.5,0.5", "--odds-ratio", "1")
    assert "takes numbers" in refusal("power", "a,b", "--odds-ratio", "2")
