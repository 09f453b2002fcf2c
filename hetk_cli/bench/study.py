"""A study: several hetk commands, and the compact results that are kept from each."""

import hashlib
import json
import logging
import shlex
import shutil
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic import model_validator

from hetk_cli.config.base import Many, Strict, find_config
from hetk_cli.config.yaml_file import read_yaml
from hetk_cli.data.output import write_csv
from hetk_cli.errors import InputError, suggestion
from hetk_cli.files import replacing, write_text
from hetk_cli.runs.ownership import refuse_foreign
from hetk_cli.runs.rewritten_files import RewrittenFiles
from hetk_cli.runs.tables import read_result

log = logging.getLogger(__name__)

GRID_MEANS = "grid-means.csv"
_SUMMARY = "summary"  # a folder of tables to read; the ledger lists it like a step


class Step(Strict):
    """`run` gets `--out` and its working folder, unless it places that folder itself as `{out}`."""

    run: str
    keep: Many[str] = ["best.csv", "run.json"]
    reproduces: list[str] = []

    def words(self, folder: Path) -> list[str]:
        words = shlex.split(self.run if "{out}" in self.run else self.run + " --out {out}")
        return [word.replace("{out}", str(folder)) for word in words]

    @property
    def digest(self) -> str:
        """Changes with the step or with what its config says, comments aside."""
        words = shlex.split(self.run)
        configs = [read_yaml(find_config(Path(w), "")) for w in words if w.endswith(".yaml")]
        return hashlib.sha256(repr((words, self.keep, configs)).encode()).hexdigest()[:16]


class StudyConfig(Strict):
    out: Path
    work: Path
    published: str | None = None
    contrasts: list[str] = []
    steps: dict[str, Step]

    @model_validator(mode="after")
    def _contrasts_have_results(self) -> Self:
        for name in self.contrasts:
            if name not in self.steps:
                raise InputError(
                    f"contrasts names no step '{name}'. {suggestion(name, self.steps)}"
                )
            if not {"best.csv", "run.json"} <= {*self.steps[name].keep}:
                raise InputError(f"To be in contrasts, '{name}' must keep best.csv and run.json.")
        return self


def run_study(config: StudyConfig, only: Collection[str] = (), force: bool = False) -> list[str]:
    """Run the steps that `config.out` lacks. Returns the names of those that failed."""
    if unknown := [name for name in only if name not in config.steps]:
        hint = suggestion(unknown[0], config.steps)
        raise InputError(f"The study has no step '{unknown[0]}'. {hint}")
    ledger, failed = config.out / "study.json", []
    done = _kept_steps(ledger)
    steps = {name: step for name, step in config.steps.items() if not only or name in only}
    _refuse_users_files(config, steps.keys() - done.keys())
    summaries = summary_files(config)
    if f"{_SUMMARY}/" in done:
        study_files(config).refuse_edited(summaries)
    else:
        refuse_foreign([*summaries, *config.out.glob(f"{_SUMMARY}/*")], set())
    for name, step in steps.items():
        if not force and done.get(name) == step.digest and (config.out / name).is_dir():
            log.info(f"{name}: kept from before.")
            continue
        study_files(config).refuse_edited(_kept_files(step, config.out / name))
        words = step.words(config.work / name)
        log.info(f"{name}: hetk {shlex.join(words)}")
        if _run(words):
            failed.append(name)
            continue
        _note(ledger, name, "")  # its files are ours from here on, even if the copying is cut short
        _keep(step, config.work / name, config.out / name, study_files(config))
        _note(ledger, name, step.digest)
    return failed


def study_files(config: StudyConfig) -> RewrittenFiles:
    return RewrittenFiles(config.out, writer="study")


def summary_files(config: StudyConfig) -> list[Path]:
    """What the study writes once its steps are done."""
    names = []
    if config.published:
        names += ["reproduction.csv", f"{_SUMMARY}/reproduction.md"]
    if config.contrasts:
        names += ["contrasts.csv", f"{_SUMMARY}/contrasts.md"]
        names += [f"{_SUMMARY}/scores.{suffix}" for suffix in ("csv", "md", "tex")]
    return [config.out / name for name in names]


def claim_summary(config: StudyConfig) -> Path:
    if config.published or config.contrasts:
        _note(config.out / "study.json", f"{_SUMMARY}/", "")
    return config.out / _SUMMARY


def _refuse_users_files(config: StudyConfig, new_steps: Collection[str]) -> None:
    """A step that is not in the ledger has written nothing yet."""
    if config.out != config.work:  # or else each step guards its own folder
        for name in new_steps:
            refuse_foreign(_kept_files(config.steps[name], config.out / name), set())


def _kept_files(step: Step, folder: Path) -> list[Path]:
    return [file for pattern in (*step.keep, GRID_MEANS) for file in folder.glob(pattern)]


def _run(words: list[str]) -> int:
    """In a fresh process, so that no step's memory or threads weigh on the next one's timings."""
    return subprocess.run([sys.executable, "-m", "hetk_cli", *words]).returncode


def _kept_steps(ledger: Path) -> dict[str, str]:
    """The digest of each step whose results are beside the ledger."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        if (record := json.loads(ledger.read_bytes()))["format_version"] == 1:
            return dict(record["steps"])
    refuse_foreign([ledger], set())
    return {}


def _note(ledger: Path, name: str, digest: str) -> None:
    steps = _kept_steps(ledger) | {name: digest}
    write_text(json.dumps({"format_version": 1, "steps": steps}, indent=1) + "\n", ledger)


def _keep(step: Step, source: Path, target: Path, kept: RewrittenFiles) -> None:
    files = [file for pattern in step.keep for file in source.glob(pattern)]
    copies = [target / file.name for file in files if source != target]
    kept.release([*copies, target / GRID_MEANS])
    for file in files:
        with replacing(target / file.name) as scratch:
            shutil.copyfile(file, scratch)
    if (source / "cv.csv").exists() and (cv := read_result(source / "cv.csv")).candidate.max():
        # The scores of the whole grid, which is too long to keep.
        scores = cv.filter(regex="^(train|test)_").dropna(axis=1, how="all")
        means = scores.groupby([cv.dataset, cv.repeat, cv.encoding]).mean().round(4)
        write_csv(means.reset_index(), target / GRID_MEANS)
    kept.seal()
