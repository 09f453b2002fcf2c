"""An estimator's docstring lists all its parameters, though each is described only once."""

import inspect
from dataclasses import is_dataclass
from typing import TypeVar

Kind = TypeVar("Kind", bound=type)
_EXAMPLES = "\n\nExamples\n"


def with_shared_parameters(kind: Kind) -> Kind:
    """Put the docstrings of its bases, which describe their fields, after its own parameters."""
    own, title, examples = inspect.cleandoc(kind.__doc__ or "").partition(_EXAMPLES)
    bases = (base for base in kind.__mro__[1:] if is_dataclass(base))
    shared = (inspect.cleandoc(base.__doc__ or "") for base in bases)
    kind.__doc__ = "\n".join([own, *shared]) + title + examples
    return kind
