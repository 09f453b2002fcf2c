"""The model file: a NumPy `.npz` archive of arrays and one JSON document. It holds no pickle."""

import json
import os
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hetk_cli import __version__
from hetk_cli.errors import InputError
from hetk_cli.files import replacing
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.persistence import version_1, version_2
from hetk_cli.persistence.members import DOCUMENT, Members, TooLargeError
from hetk_cli.persistence.packing import Packer, unpack
from hetk_cli.runtime.one_off import one_off

FORMAT_VERSION = 4
_FORMAT = "hetk-model"
_PARTS = "fitted", "parameters", "feature_names"


class Saved(NamedTuple):
    """A model, with what its estimator needs besides: parameters as given, and column order.

    One that was read from a file knows which version of hetk it was `written_by`.
    """

    fitted: Fitted
    parameters: dict[str, Any] | None = None
    feature_names: list[str] | None = None
    written_by: str = __version__


def write_model(saved: Saved, path: str | os.PathLike[str]) -> None:
    """Write the file whole or not at all."""
    packer = Packer()
    document = {"format": _FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    document |= {name: packer.pack(getattr(saved, name), name) for name in _PARTS}
    with replacing(Path(path)) as scratch:
        # The lowest level takes a quarter of the time, for a file that is hardly larger.
        with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in packer.arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asanyarray(array), allow_pickle=False)
            archive.writestr(DOCUMENT, json.dumps(document, indent=1))
        try:
            with zipfile.ZipFile(scratch) as archive:
                Members(archive).document()
        except TooLargeError as error:
            raise InputError(
                f"The model is over {error}. Fit it on fewer rows or columns, or with `centres`."
            ) from None


def read_model(path: str | os.PathLike[str]) -> Saved:
    """Open a model file of any format up to this one."""
    if not Path(path).is_file():
        raise InputError(
            f"There is no model file '{path}'. Make one with: hetk fit DATASET --out MODEL"
        )
    with Path(path).open("rb") as file:
        try:
            members = Members(zipfile.ZipFile(file))
            document = json.loads(members.document())
            if document["format"] != _FORMAT:
                raise ValueError("It is in another format.")
            if document["version"] <= FORMAT_VERSION:
                return _tried(_restored(document, members))
        except TooLargeError as error:
            raise InputError(
                f"'{path}' is over {error}. It may be damaged: fit it again."
            ) from None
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


def _restored(document: dict[str, Any], arrays: Any) -> Saved:
    if document["version"] == 1:
        fitted, parameters = version_1.restore(document, arrays)
        return Saved(fitted, parameters, document["feature_names"], document["written_by"])
    parts = [document[name] for name in _PARTS]
    if document["version"] == 2:
        parts = version_2.upgraded(parts, arrays)
    fitted, parameters, feature_names = unpack(parts, arrays)
    return Saved(fitted, parameters, feature_names, document["written_by"])


def _tried(saved: Saved) -> Saved:
    """Fails now, and not at the first prediction, if the parts do not fit together."""
    schema = saved.fitted.inputs.schema
    with one_off():
        saved.fitted.scores(schema.rows(pd.DataFrame(np.nan, [0], list(schema.layout.names))))
    return saved
