"""The UCI Machine Learning Repository: zips for the catalog, the standard CSV for any other id."""

import io
import zlib
from urllib.parse import urljoin
from zipfile import BadZipFile, ZipFile

import pandas as pd
from pydantic import BaseModel, ValidationError

from hetk_cli.data.readers import RawTable
from hetk_cli.data.sources import contents, network
from hetk_cli.data.sources.cache import Published
from hetk_cli.data.sources.catalog import CatalogEntry, Roles
from hetk_cli.errors import WorkError

HOME = "https://archive.ics.uci.edu"


class _Variable(BaseModel):
    name: str
    role: str | None = None
    type: str | None = None


class _Description(BaseModel):
    data_url: str | None = None
    target_col: list[str] | None = None
    index_col: list[str] | None = None
    missing_values_symbol: str | None = None
    variables: list[_Variable] = []


class _Reply(BaseModel):
    status: int
    message: str = "no reason given"
    data: _Description | None = None


def download_entry(entry: CatalogEntry, number: int) -> Published:
    assert entry.archive, "a table from UCI names its archive"
    try:
        files = _unzip(f"{_server()}/static/public/{number}/{entry.archive.zip}", entry)
    except network.Unreachable:
        raise
    except WorkError as error:
        legacy = f"{_server()}/ml/machine-learning-databases/{entry.archive.legacy_folder}"
        try:
            files = {name: network.get(f"{legacy}/{name}", entry.name) for name in entry.files}
        except WorkError:
            raise error from None
    return Published(contents.assemble(entry, files))


def download_id(number: int) -> Published:
    record = _describe(number)
    content = network.get(_csv_url(record, number), f"uci:{number}")
    cells = contents.parse(f"uci-{number}.csv", content).cells
    variables = [variable for variable in record.variables if variable.name in cells]
    if record.variables and not variables:
        raise WorkError(f"UCI's file for {number} has none of the columns it lists. Try later.")

    def columns(listed: list[str] | None, role: str) -> tuple[str, ...]:
        names = listed or [variable.name for variable in variables if variable.role == role]
        return tuple(name for name in names if name in cells)

    targets = columns(record.target_col, "Target")
    if record.missing_values_symbol:
        cells = cells.mask(cells == record.missing_values_symbol)
    cells = cells.assign(**{target: _without_stray_dots(cells[target]) for target in targets})
    # UCI calls some text columns Integer, so only its word on categories is taken.
    categories = [each.name for each in variables if each.type in ("Categorical", "Binary")]
    raw = RawTable(cells, dict.fromkeys(categories, "categorical"))
    # A column with the role Other may be a part of the target, or known only after it.
    others = [each.name for each in variables if each.role not in (None, "Feature")]
    unused = dict.fromkeys([*columns(record.index_col, "ID"), *others])
    roles = Roles.of_publisher(targets, tuple(name for name in unused if name not in targets))
    return Published(raw, roles)


def _server() -> str:
    return network.server("HETK_UCI_SERVER", HOME)


def _describe(number: int) -> _Description:
    url = f"{_server()}/api/dataset?id={number}"
    try:
        reply = _Reply.model_validate_json(network.get(url, f"uci:{number}"))
    except ValidationError as error:
        raise WorkError(f"{url} sent an error page, not a description. Try later.") from error
    if reply.status != 200 or reply.data is None:
        raise WorkError(f"UCI has no data set {number} ({reply.message}). Check the id.")
    return reply.data


def _csv_url(record: _Description, number: int) -> str:
    """Where the description says that the table is. A mirror of UCI's site serves its files too."""
    if not record.data_url:
        raise WorkError(
            f"UCI has no standard CSV for data set {number}. Download it from "
            f"{HOME}/dataset/{number} and give the file's path to --dataset."
        )
    if record.data_url.startswith(f"{HOME}/"):
        return _server() + record.data_url.removeprefix(HOME)
    return urljoin(f"{_server()}/", record.data_url)


def _unzip(url: str, entry: CatalogEntry) -> dict[str, bytes]:
    try:
        with ZipFile(io.BytesIO(network.get(url, entry.name))) as archive:
            members = {member.rpartition("/")[2]: member for member in archive.namelist()}
            return {name: archive.read(members[name]) for name in entry.files}
    except (BadZipFile, KeyError, zlib.error) as error:
        wanted = ", ".join(entry.files)
        raise WorkError(f"{url} is not a zip that holds {wanted}. Try later.") from error


def _without_stray_dots(labels: pd.Series) -> pd.Series:
    """Tables joined from a training and a test file, as adult is, spell a class `a` and `a.`."""
    seen = set(labels.dropna())
    return labels.replace({f"{label}.": label for label in seen if f"{label}." in seen})
