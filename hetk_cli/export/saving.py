"""`export_model`: a compact model as an ONNX file."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hetk_cli.errors import InputError
from hetk_cli.files import replacing


def export_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model as ONNX, whole or not at all. Its metadata describes each input.

    Parameters
    ----------
    model : estimator
        One that was fitted with `compact=True`. It may come from `load_model`.
    path : str or Path
        The file to write.
    """
    require_onnx()
    from sklearn.utils.validation import check_is_fitted

    from hetk_cli.estimators.base import Model
    from hetk_cli.export.model import as_onnx

    if not isinstance(model, Model):
        raise InputError(
            f"Expected one of hetk's classifiers or regressors, not a {type(model).__name__}. "
            "For a model file, pass load_model(path)."
        )
    check_is_fitted(model)
    content = as_onnx(model.fitted_).SerializeToString()
    with replacing(Path(path)) as scratch:
        scratch.write_bytes(content)


def require_onnx() -> None:
    if not find_spec("onnx"):
        raise InputError("Export needs onnx, which is not installed. Run: pip install onnx")
