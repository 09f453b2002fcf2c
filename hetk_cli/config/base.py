"""What every run is configured by, and how a config file and flags combine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from hetk_cli.config.yaml_file import read_yaml
from hetk_cli.data.spec import TableSpec
from hetk_cli.encoding.scaling import Scaling
from hetk_cli.errors import InputError, suggestion
from hetk_cli.files import bundled
from hetk_cli.parts import ENCODINGS, KERNELS, LEARNERS
from hetk_cli.runtime.limits import DEFAULT_SECONDS
from hetk_cli.runtime.machine import available_cores, memory_budget

T = TypeVar("T")
ConfigT = TypeVar("ConfigT", bound="RunConfig")
TABLE_KEYS = [key for key in TableSpec.model_fields if key not in ("path", "name")]
_COLUMN_LISTS = ("categorical", "numeric", "text", "date", "drop", "series")


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _an_amount(memory: str) -> str:
    memory_budget(memory)
    return memory


Many = Annotated[list[T], BeforeValidator(listed), Field(min_length=1)]  # one value or several
EncodingName = Annotated[str, BeforeValidator(ENCODINGS.known)]
ModelName = Annotated[str, BeforeValidator(LEARNERS.known)]
KernelName = Annotated[str, BeforeValidator(KERNELS.known)]
Memory = Annotated[str, AfterValidator(_an_amount)]


class Strict(BaseModel):
    """Refuses a key that it does not know, and names the nearest that it does."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        return _check_keys(given, cls)


class RunConfig(Strict):
    datasets: list[TableSpec] = []
    holdout: float = Field(0.15, ge=0, lt=1)
    seed: int = Field(0, ge=0, lt=2**31)
    scaling: Scaling = "standard"
    out: Path | None = None
    jobs: int | None = Field(None, ge=1, le=1024)
    memory: Memory | None = None
    fit_timeout: float = Field(DEFAULT_SECONDS, gt=0)

    @field_validator("datasets", mode="before")
    @classmethod
    def _table_specs(cls, entries: Any) -> Any:
        return [_check_keys(_dataset_entry(entry), TableSpec) for entry in listed(entries)]

    @property
    def threads(self) -> int:
        return self.jobs or available_cores()

    @property
    def budget(self) -> int:
        return memory_budget(self.memory)


def find_config(path: Path | None, default: str) -> Path:
    """The user's file; else the bundled one of that name, so `large.yaml` works in any folder."""
    if path is None:
        return bundled(f"configs/{default}")
    if path.is_file():
        return path
    shipped = {file.name: file for file in sorted(bundled("configs").glob("*.yaml"))}
    if str(path.parent) in (".", "configs") and path.name in shipped:
        return shipped[path.name]
    raise InputError(f"There is no config file '{path}'. These are bundled: {', '.join(shipped)}.")


def load_config(
    kind: type[ConfigT], path: Path, flags: Mapping[str, Any], table_flags: Mapping[str, Any] = {}
) -> ConfigT:
    """The config in `path`, with every flag that was given in place of its key.

    `flags["datasets"]` chooses among the config's tables, with their settings, or names others.
    `table_flags` apply to every table. So does a table's key at the top of a config, unless the
    table gives its own.
    """
    document = read_yaml(path)
    common = _beside(path, {key: document.pop(key) for key in TABLE_KEYS if key in document})
    entries = [_dataset_entry(entry) for entry in listed(document.get("datasets", []))]
    if flags.get("datasets"):
        known = {str(entry.get(key)): entry for entry in entries for key in ("path", "name")}
        chosen = [(known.get(name), name) for name in dict.fromkeys(flags["datasets"])]
        entries = [_beside(path, entry) if entry else {"path": name} for entry, name in chosen]
    else:
        entries = [_beside(path, entry) for entry in entries]
    given = {key: value for key, value in flags.items() if value not in (None, ())}
    tables = [{**common, **entry, **table_flags} for entry in entries]
    return validated(kind, document | given | {"datasets": tables}, str(path), given)


def validated(kind: Any, document: Any, source: str, flags: Mapping[str, Any] = {}) -> Any:
    try:
        return kind.model_validate(document)
    except ValidationError as error:
        fault = max(error.errors(), key=lambda fault: fault["type"] == "value_error")
        keys = [str(key) for key in fault["loc"] if "[" not in str(key)]
        where = ", ".join([source, ".".join(keys)]) if keys else source
        if keys and keys[0] in flags and keys[0] != "datasets":
            where = f"The flag for {keys[0]}"
        if fault["type"] == "value_error":
            raise InputError(f"{where}: {fault['ctx']['error']}") from error
        got = "" if fault["type"] == "missing" else f" (got {fault['input']!r:.60})"
        raise InputError(f"{where}: {fault['msg']}{got}.") from error


def _check_keys(given: Any, kind: type[BaseModel]) -> Any:
    keys = given if isinstance(given, dict) else ()
    if unknown := [key for key in keys if key not in kind.model_fields]:
        raise InputError(f"Unknown key '{unknown[0]}'. {suggestion(unknown[0], kind.model_fields)}")
    return given


def _dataset_entry(entry: Any) -> Any:
    if not isinstance(entry, dict):
        return dict(entry) if isinstance(entry, TableSpec) else {"path": entry}
    lists = {key: listed(value) for key, value in entry.items() if key in _COLUMN_LISTS}
    return ({"path": entry["name"]} if "name" in entry else {}) | entry | lists


def _beside(config: Path, entry: dict[str, Any]) -> dict[str, Any]:
    """A file that a config names is looked for beside the config first."""
    nearby = {key: config.parent / str(entry[key]) for key in ("path", "test") if key in entry}
    found = {key: file for key, file in nearby.items() if file.is_file() or _is_dataset(file)}
    return entry | {key: str(file) for key, file in found.items()}


def _is_dataset(folder: Path) -> bool:
    """A folder of Parquet files, and not one that happens to have a catalog table's name."""
    return folder.is_dir() and any(folder.rglob("*.parquet"))
