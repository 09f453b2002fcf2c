"""What a search takes over from the run that its folder already holds."""

from pydantic import ValidationError

from hetk_cli.config.search import SearchConfig
from hetk_cli.data.load import table_name
from hetk_cli.data.roles.settled import Settled
from hetk_cli.data.spec import TableSpec
from hetk_cli.runs.folder import read_record, run_path

_NO_BEARING = {"path", "name", "test"}  # on how the cells of a table are taken
_SPLITTING = ("seed", "folds", "holdout")


def settled_earlier(config: SearchConfig) -> dict[str, Settled]:
    """That run's choices for each table, by name, that `config` asks for with the same flags.

    With them a repeated command finds its stored fits, whatever the defaults have become.
    """
    asked = {table_name(spec): spec for spec in config.datasets}
    folder = run_path("gridsearch", config, list(asked))
    if not (folder / "run.json").exists():
        return {}
    record = read_record(folder)
    if record["command"] != "gridsearch":
        return {}
    try:
        earlier_specs = [TableSpec(**entry) for entry in record["config"]["datasets"]]
    except ValidationError:
        return {}
    has_same_splits = all(record["config"].get(key) == getattr(config, key) for key in _SPLITTING)

    choices = {}
    for earlier in earlier_specs:
        name = table_name(earlier)
        if name in record["tables"] and name in asked and _are_alike(earlier, asked[name]):
            settled = Settled.from_record(record["tables"][name])
            choices[name] = settled if has_same_splits else Settled(positive=settled.positive)
    return choices


def _are_alike(first: TableSpec, second: TableSpec) -> bool:
    return first.model_dump(exclude=_NO_BEARING) == second.model_dump(exclude=_NO_BEARING)
