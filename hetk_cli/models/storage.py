"""The model file: a NumPy `.npz` archive of arrays and one JSON document. It holds no pickle."""

import json
import os
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from hetk_cli import __version__
from hetk_cli.data.table import Column
from hetk_cli.encoding.encoder import Encoder
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.scaling import Scaler
from hetk_cli.encoding.schema import Schema
from hetk_cli.errors import InputError
from hetk_cli.files import replacing
from hetk_cli.kernels.base import Kernel
from hetk_cli.kernels.specs import from_spec, to_spec
from hetk_cli.models.estimators import ESTIMATORS
from hetk_cli.models.predictors import Expansion, Multinomial, Neighbours, OneVsOne
from hetk_cli.models.supervised import Classifier, KernelModel

FORMAT_VERSION = 1
_FORMAT = "hetk-model"
_PREDICTORS: dict[str, Any] = {
    "expansion": Expansion,
    "multinomial": Multinomial,
    "one-vs-one": OneVsOne,
    "neighbours": Neighbours,
}


def save_model(model: KernelModel, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to `path`, whole or not at all."""
    if not isinstance(model, KernelModel):
        raise InputError(
            f"A model file holds one of hetk's classifiers or regressors, not a "
            f"{type(model).__name__}. Use pickle for that."
        )
    check_is_fitted(model)
    predictor: Any = model.predictor_
    parameters = model.get_params(deep=False) | {"random_state": model._seed()}
    if isinstance(parameters.get("class_weight"), dict):  # JSON would turn its keys into text
        parameters["class_weight"] = list(parameters["class_weight"].items())
    document = {
        "format": _FORMAT,
        "version": FORMAT_VERSION,
        "written_by": __version__,
        "model": model.model,
        "parameters": parameters,
        "classes": model.classes_ if isinstance(model, Classifier) else None,
        "feature_names": getattr(model, "feature_names_in_", None),
        "columns": [asdict(column) for column in model.columns_],
        "numeric": model.schema_.numeric,
        "levels": model.schema_.levels,
        "encoding": model.encoder_.name,
        "kernel": model.kernel_,
        "predictor": next(name for name, kind in _PREDICTORS.items() if type(predictor) is kind),
        "solver": model.solver_,
        "converged": model.converged_,
        "objective": None if np.isnan(model.objective_) else model.objective_,
        "gap": None if np.isnan(model.gap_) else model.gap_,
    }
    arrays = {f"scaler/{name}": values for name, values in vars(model.encoder_.scaler).items()}
    arrays |= {f"lookup/{k}": lookup for k, lookup in enumerate(model.encoder_.lookups)}
    arrays |= {f"predictor/{name}": getattr(predictor, name) for name in _array_names(predictor)}
    arrays |= {"basis/numbers": predictor.basis.numbers, "basis/codes": predictor.basis.codes}
    if predictor.basis.onehot is not None:
        arrays["basis/onehot"] = predictor.basis.onehot.indices
    with replacing(Path(path)) as scratch:
        with scratch.open("wb") as file:
            np.savez_compressed(file, **arrays)
        with zipfile.ZipFile(scratch, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("model.json", json.dumps(document, default=_plain, indent=1))


def load_model(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator that `hetk fit` or `save_model` wrote to `path`."""
    if not Path(path).is_file():
        raise InputError(
            f"There is no model file '{path}'. Make one with: hetk fit DATASET --out MODEL"
        )
    with Path(path).open("rb") as file:
        try:
            archive: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
            if archive.zip.testzip():  # NumPy would trust an array's header before its checksum
                raise ValueError("A checksum does not match.")
            document = json.loads(archive["model.json"])
            if document["format"] != _FORMAT:
                raise ValueError("It is in another format.")
            if document["version"] <= FORMAT_VERSION:
                return _restore(document, archive)
        except MemoryError:
            raise
        except Exception as error:  # zip, its codecs, NumPy and JSON each have their own
            raise InputError(
                f"'{path}' is damaged, or is not a hetk model. Copy it again, or fit it again."
            ) from error
    raise InputError(
        f"'{path}' has model format {document['version']}, and this hetk reads up to "
        f"{FORMAT_VERSION}. Upgrade hetk to {document.get('written_by')} or newer."
    )


def is_model_file(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "model.json").exists()


def _restore(document: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> KernelModel:
    parameters, classes = document["parameters"], document["classes"]
    if isinstance(parameters.get("class_weight"), list):
        parameters["class_weight"] = dict(parameters["class_weight"])
    model = ESTIMATORS[document["model"], classes is not None](**parameters)
    if classes is not None:
        model.classes_ = np.array(classes, object if isinstance(classes[0], str) else None)
    if document["feature_names"] is not None:
        model.feature_names_in_ = np.array(document["feature_names"], object)
    levels = {name: pd.Index(each, dtype=str) for name, each in document["levels"].items()}
    model.schema_ = Schema(tuple(document["numeric"]), levels)
    model.n_features_in_ = len(model.schema_.layout.names)
    model.columns_ = tuple(Column(**column) for column in document["columns"])
    scaler = Scaler(*(arrays[f"scaler/{field.name}"] for field in fields(Scaler)))
    lookups = tuple(arrays[name] for name in arrays if name.startswith("lookup/"))
    model.encoder_ = Encoder(document["encoding"], scaler, lookups)
    model.kernel_ = from_spec(document["kernel"])
    model.solver_, model.converged_ = document["solver"], document["converged"]
    figures = document["objective"], document.get("gap")
    model.objective_, model.gap_ = (np.nan if each is None else each for each in figures)

    blank = pd.DataFrame(np.nan, index=[0], columns=list(model.schema_.layout.names))
    probe = model.encoder_.transform(model.schema_.rows(blank))
    kind = _PREDICTORS[document["predictor"]]
    learnt = {name: arrays[f"predictor/{name}"] for name in _array_names(kind)}
    model.predictor_ = kind(model.kernel_, _basis(probe, arrays), **learnt)
    model.predictor_.scores(probe)  # fails here, not later, if the parts do not fit together
    return model


def _basis(probe: Rows, arrays: Mapping[str, np.ndarray]) -> Rows:
    basis = replace(Rows.of(arrays["basis/numbers"], arrays["basis/codes"]), layout=probe.layout)
    if len(basis.codes) != len(basis):
        raise ValueError("The basis has numbers and codes of different lengths.")
    if probe.onehot is None:
        return basis
    columns = arrays["basis/onehot"]
    rows = np.arange(len(basis)).repeat(len(probe.layout.categorical))
    shape = len(basis), probe.onehot.shape[1]
    onehot = sparse.csr_array((np.ones(len(columns)), (rows, columns)), shape)
    return replace(basis, onehot=onehot)


def _array_names(predictor: Any) -> list[str]:
    return [field.name for field in fields(predictor) if field.name not in ("kernel", "basis")]


def _plain(value: Any) -> Any:
    return to_spec(value) if isinstance(value, Kernel) else value.tolist()
