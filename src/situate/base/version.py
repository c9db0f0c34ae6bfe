"""situate's version, which `pyproject.toml` takes from here. To ask `importlib.metadata` would slow each command."""

VERSION = "0.3.0"
