"""``python -m ordinalkit``."""

from ordinalkit.cli import main

if __name__ == "__main__":
    main()
