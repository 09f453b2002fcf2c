"""An estimator's docstring lists all its parameters, though each is described only once.

A base class's docstring is a title, and then its own fields in NumPy's style.
"""

import inspect
from dataclasses import is_dataclass
from typing import TypeVar

Estimator = TypeVar("Estimator", bound=type)
_EXAMPLES = "\n\nExamples\n"


def shared_parameters(estimator: type) -> dict[str, str]:
    """The descriptions of the parameters that the class inherits, by their base class's title."""
    docstrings = [
        inspect.getdoc(base) or "" for base in estimator.__mro__[1:] if is_dataclass(base)
    ]
    parts = [docstring.partition(".\n\n") for docstring in docstrings]
    return {title: parameters for title, _, parameters in parts}


def with_shared_parameters(estimator: Estimator) -> Estimator:
    """Put the parameters that the class inherits after its own, in its docstring."""
    own, heading, examples = inspect.cleandoc(estimator.__doc__ or "").partition(_EXAMPLES)
    estimator.__doc__ = (
        "\n".join([own, *shared_parameters(estimator).values()]) + heading + examples
    )
    return estimator
