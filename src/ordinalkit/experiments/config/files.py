"""Read an experiment file of either kind."""

import os
from pathlib import Path

from ordinalkit.experiments.config.modules import modules_in
from ordinalkit.experiments.config.places import NOT_UTF8, FileError
from ordinalkit.experiments.config.toml_plan import toml_plan
from ordinalkit.experiments.orca.plan import orca_plan
from ordinalkit.experiments.plan import Plan

MAX_BYTES = 2_000_000


def read_plan(file: str | os.PathLike[str]) -> Plan:
    """Read a TOML or ORCA INI file, load its data, and check all that can be checked unfitted."""
    path = Path(file)
    if not path.is_file():
        raise FileNotFoundError(f"There is no experiment file {path}.")
    readers = {".toml": toml_plan, ".ini": orca_plan}
    if path.suffix.lower() not in readers:
        raise FileError(path, None, "An experiment file ends in .toml, or in .ini if it is ORCA's.")
    if path.stat().st_size > MAX_BYTES:
        raise FileError(path, None, f"An experiment file may have at most {MAX_BYTES:,} bytes.")
    # Each parser refuses the replaced bytes with their line, except in an INI file's comments.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise FileError(path, None, NOT_UTF8)
    with modules_in(path.parent):
        plan = readers[path.suffix.lower()](text, path)
        _ = plan.outline  # the keys cover the modules' text, which can be found only now
    return plan
