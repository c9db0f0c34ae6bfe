"""Model-based testing of autonomous systems. What `__all__` lists is public; every module below is private."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from situate.commands.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """Loads the API on first use, so that whoever imports one module pays for that module alone."""
        api = import_module("situate.commands.api")
        if name == "__all__" or name in api.__all__:
            return getattr(api, name)
        raise AttributeError(f"module 'situate' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(import_module("situate.commands.api").__all__)
