"""Draw the pictures that some pages show of their own code, in the order of their links."""

import re
import warnings
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent
PAGES = ("surveys.md", "clinical.md", "text-and-time.md", "items.md")


def draw(page: Path) -> None:
    """Run a page's Python, and save each figure where the page links to it."""
    text = page.read_text(encoding="utf-8")
    program = "\n".join(re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    with TemporaryDirectory() as folder, chdir(folder), warnings.catch_warnings(action="ignore"):
        exec(program, {"__name__": "page"})
    links = re.findall(r"!\[.*?\]\((\S+?)\)", text)
    for number, link in zip(plt.get_fignums(), links, strict=True):
        plt.figure(number).savefig(DOCS / link, dpi=80)
    plt.close("all")


if __name__ == "__main__":
    for name in PAGES:
        draw(DOCS / name)
