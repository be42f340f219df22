"""``ordinalkit power``."""

import math
from typing import Annotated, Any

import typer

from ordinalkit.cli.options import split, text
from ordinalkit.cli.output import say, table


def power(
    shares: Annotated[
        str,
        typer.Argument(
            metavar="SHARES",
            help="The control arm's share of each level, lowest first, such as 0.2,0.3,0.5.",
        ),
    ],
    odds_ratio: Annotated[
        float, text("--odds-ratio", "RATIO", "The treated arm's, for a higher level.")
    ],
    power: Annotated[
        float | None, text("--power", "SHARE", "The power to reach. The default is 0.8.")
    ] = None,
    n: Annotated[
        int | None, text("--n", "ROWS", "The rows in both arms, to get their power instead.")
    ] = None,
    alpha: Annotated[float, text("--alpha", "LEVEL", "That of the two-sided test.")] = 0.05,
    allocation: Annotated[
        float, text("--allocation", "SHARE", "The treated arm's share of the rows.")
    ] = 0.5,
    method: Annotated[
        str,
        text(
            "--method",
            "NAME",
            "The test to simulate, likelihood-ratio or wilcoxon; or whitehead, for the formula.",
        ),
    ] = "likelihood-ratio",
) -> None:
    """Give the size of a two-arm trial with an ordered endpoint, or the power of a given size."""
    from ordinalkit.inference import power as formula

    if n is not None and power is not None:
        raise ValueError("Give --power to get the size, or --n to get the power, and not both.")
    try:
        given = [float(share) for share in split(shares)]
    except ValueError:
        raise ValueError(f"SHARES takes numbers, such as 0.2,0.3,0.5; got {shares!r}.") from None
    design: dict[str, Any] = {"alpha": alpha, "allocation": allocation, "method": method}
    test = f"to find an odds ratio of {odds_ratio:g}, by a two-sided test at the level {alpha:g}"
    if n is None:
        power = 0.8 if power is None else power
        total = formula.sample_size(given, odds_ratio, power, **design)
        control, treated = (math.ceil(total * part) for part in (1 - allocation, allocation))
        say(f"{control + treated:,} rows: {control:,} controls and {treated:,} treated")
        say(f"They have a power of {power:g} {test}.")
    else:
        say(f"Power {formula.power(given, odds_ratio, n, **design):.3f}")
        say(f"That is the chance for {n:,} rows {test}.")
    say()
    arms = zip(*formula.arm_shares(given, odds_ratio), strict=True)
    rows = [(rank, f"{a:.3f}", f"{b:.3f}") for rank, (a, b) in enumerate(arms, start=1)]
    table(["level", "control", "treated"], rows, "<>>")
