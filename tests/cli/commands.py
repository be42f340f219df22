"""Run the command line in this process."""

from typer.testing import CliRunner

from ordinalkit.cli import app


def invoke(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def succeed(*words):
    result = invoke(*words)
    assert result.exit_code == 0, result.output
    return result


def refusal(*words):
    """Return the one error message of a command that must fail."""
    result = invoke(*words)
    assert result.exit_code == 1
    assert result.stderr.count("Error: ") == 1
    return result.stderr.partition("Error: ")[2]
