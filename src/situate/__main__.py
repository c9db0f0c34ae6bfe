"""Lets `python -m situate` stand for the `situate` command."""

from situate.cli.main import main

if __name__ == "__main__":
    main()
