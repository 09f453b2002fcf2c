import doctest
import inspect
import re

import pytest
from sklearn.base import BaseEstimator

import hetk_cli

EXPORTED = [getattr(hetk_cli, name) for name in hetk_cli.__all__]
KINDS = [kind for kind in EXPORTED if inspect.isclass(kind) and issubclass(kind, BaseEstimator)]


@pytest.mark.parametrize("kind", KINDS)
def test_each_parameter_is_described_with_its_default(kind):
    described = re.findall(r"^(\w+) : .*default=(.*)\n    \S", inspect.getdoc(kind), re.M)
    defaults = {name: repr(value).replace("'", '"') for name, value in kind().get_params().items()}
    assert sorted(described) == sorted(defaults.items())


@pytest.mark.parametrize("kind", KINDS)
def test_the_example_runs(kind):
    example = doctest.DocTestParser().get_doctest(kind.__doc__, {}, kind.__name__, None, None)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed
