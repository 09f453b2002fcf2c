"""Reads the first model format, which named each part of a model by hand."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy

from hetk_cli.data.table import Column
from hetk_cli.encoding.base import Encoder, HeteroEncoder
from hetk_cli.encoding.one_hot import OneHotEncoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.scaling import Scaler
from hetk_cli.encoding.schema import Schema
from hetk_cli.encoding.target_means import MeansEncoder
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.fitting.validation.columns import Inputs
from hetk_cli.kernels.specs import from_spec
from hetk_cli.models.predictors import Expansion, Multinomial, Neighbours, OneVsOne
from hetk_cli.models.recipe import Recipe
from hetk_cli.persistence.packing import checked
from hetk_cli.solvers.solution import Report

_ENCODERS: dict[str, Any] = {"ohe": OneHotEncoder, "target": MeansEncoder}
_PREDICTORS: dict[str, Any] = {
    "expansion": Expansion,
    "multinomial": Multinomial,
    "one-vs-one": OneVsOne,
    "neighbours": Neighbours,
}


def restore(document: Any, arrays: Mapping[str, np.ndarray]) -> tuple[Fitted, dict[str, Any]]:
    """The model, and its estimator's parameters."""
    parameters = document["parameters"]
    classes = document["classes"]
    if isinstance(parameters.get("class_weight"), list):
        parameters["class_weight"] = dict(parameters["class_weight"])
    if classes is not None:
        classes = np.array(classes, object if isinstance(classes[0], str) else None)
    levels = {name: pd.Index(each, dtype=str) for name, each in document["levels"].items()}
    schema = Schema(tuple(document["numeric"]), levels)
    inputs = Inputs(schema, tuple(Column(**column) for column in document["columns"]))

    scaler = Scaler(*(arrays[f"scaler/{field.name}"] for field in fields(Scaler)))
    encoder: Encoder = HeteroEncoder(scaler)
    if lookups := tuple(arrays[name] for name in arrays if name.startswith("lookup/")):
        encoder = _ENCODERS[document["encoding"]](scaler, lookups)
    probe = encoder.transform(schema.rows(pd.DataFrame(np.nan, [0], list(schema.layout.names))))
    kernel = from_spec(document["kernel"])
    learnt = {n.split("/")[1]: arrays[n] for n in arrays if n.startswith("predictor/")}
    predictor = _PREDICTORS[document["predictor"]](kernel, _basis(probe, arrays), **learnt)

    figures = np.array([document["objective"], document.get("gap")], float).tolist()
    report = Report(document["solver"], document["converged"], np.nan, *figures)
    recipe = Recipe.of(parameters | {"model": document["model"]}, classes is not None)
    fitted = Fitted(
        recipe=recipe,
        inputs=inputs,
        classes=classes,
        encoder=encoder,
        kernel=kernel,
        predictor=predictor,
        reports=(report,),
    )
    return fitted, parameters


def _basis(probe: Rows, arrays: Mapping[str, np.ndarray]) -> Rows:
    basis = replace(Rows.of(arrays["basis/numbers"], arrays["basis/codes"]), layout=probe.layout)
    if probe.onehot is not None:
        columns = arrays["basis/onehot"]
        rows = np.arange(len(basis)).repeat(len(probe.layout.categorical))
        entries = np.ones(len(columns)), (rows, columns)
        shape = len(basis), probe.widths[2]
        basis = replace(basis, onehot=scipy.sparse.csr_array(entries, shape))
    return checked(basis)
