"""Named cases in a config, how flags choose among them, and how their peers are raced."""

from collections.abc import Callable, Iterator, Sequence
from typing import Generic, Self, TypeVar

from pydantic import PositiveFloat, model_validator

from hetk_cli.bench.harness.clock import Row
from hetk_cli.bench.routes.peers import PEERS, NamedPeer, Peer
from hetk_cli.config.base import Many, RunConfig, Strict
from hetk_cli.data.load import table_name
from hetk_cli.data.spec import TableSpec
from hetk_cli.errors import InputError, suggestion


class Case(Strict):
    name: str
    default: bool = True  # whether it runs when no case is named


class RaceCase(Case):
    """`datasets` names some of the config's tables; by default, all. `cap` is for each peer."""

    datasets: Many[str] | None = None
    peers: list[NamedPeer] = list(PEERS.values())
    cap: PositiveFloat | None = None

    def specs(self, config: RunConfig) -> list[TableSpec]:
        known = {table_name(spec): spec for spec in config.datasets}
        if not known:
            raise InputError(f"The case '{self.name}' has no table. List datasets, or give one.")
        if unknown := [name for name in self.datasets or () if name not in known]:
            raise InputError(
                f"The case '{self.name}' names '{unknown[0]}', not among datasets. "
                + suggestion(unknown[0], known)
            )
        return [known[name] for name in self.datasets or known]

    def race(
        self, config: RunConfig, measure: Callable[[Peer, float], Row]
    ) -> Iterator[tuple[Peer, Row]]:
        """A library's further inputs are capped at its best time: they matter only if they win."""
        overruled = "fit_timeout" in config.model_fields_set
        cap = self.cap if self.cap and not overruled else config.fit_timeout
        caps = {peer.library: cap for peer in self.peers}
        for peer in self.peers:
            row = measure(peer, caps[peer.library])
            if row["status"] == "ok":
                caps[peer.library] = min(caps[peer.library], row["seconds"])
            yield peer, row


CaseT = TypeVar("CaseT", bound=Case)


class CasesConfig(RunConfig, Generic[CaseT]):
    cases: Many[CaseT]

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        names = [case.name for case in self.cases]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"Two cases are called '{repeated[0]}'. Rename one.")
        return self

    def choose(self, names: Sequence[str], own_tables: bool = False) -> Self:
        """Keep the named cases, or else the default ones. `all` names every case.

        With `own_tables` they run on the config's tables in place of theirs, and the first case
        is the default.
        """
        known = {case.name: case for case in self.cases}
        if unknown := [name for name in names if name not in (*known, "all")]:
            raise InputError(f"There is no case '{unknown[0]}'. {suggestion(unknown[0], known)}")
        if "all" in names:
            names = list(known)
        defaults = [case.name for case in self.cases if case.default]
        if not (names := names or (list(known)[:1] if own_tables else defaults)):
            raise InputError(f"No case runs by default. Give --case: {', '.join(known)}.")
        cases = [known[name] for name in dict.fromkeys(names)]
        if own_tables:
            unset = dict.fromkeys({"datasets", "generated"} & vars(cases[0]).keys())
            cases = [case.model_copy(update=unset) for case in cases]
        return self.model_copy(update={"cases": cases})
