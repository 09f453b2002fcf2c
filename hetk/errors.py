"""What `hetk` raises and warns with."""

from hetk_cli.errors import DataWarning, InputError, WorkError

__all__ = ["DataWarning", "InputError", "WorkError"]
