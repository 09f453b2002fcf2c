"""The short name of `hetk_cli`. It offers the same, and loads each on first use."""

from hetk import errors  # noqa: F401
from hetk_cli import __all__, __dir__, __getattr__, __version__  # noqa: F401
