"""The manual's commands run, and its links lead somewhere."""

import inspect
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from references import PRECISION, assert_close

import hetk_cli
from hetk_cli.config.base import validated
from hetk_cli.config.search import SearchConfig
from hetk_cli.config.yaml_file import parse_yaml

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_tutorial_runs(hetk):
    """On fewer rows and folds than it says, to be quick."""
    script = "".join(blocks("docs/tutorial.md", "sh"))
    script = script.replace("head -n 1601", "sed -n '1p;1002,1601p'")
    for line in script.splitlines():
        if line.startswith("hetk "):
            hetk(line.removeprefix("hetk ") + (" --folds 2" if "gridsearch" in line else ""))
        else:
            subprocess.run(line, shell=True, check=True)
    loans, homes = pd.read_csv("decisions.csv"), pd.read_csv("prices.csv")
    assert (loans.prediction[loans.outcome == "default"] == "default").mean() > 0.8
    assert {"report.html", "overview.png"} <= {file.name for file in Path("loans-run").iterdir()}
    assert 0.8 < homes.price.between(homes.lower, homes.upper).mean() < 0.99
    assert (homes.upper / homes.lower).groupby(homes.state).mean().idxmax() == "poor"
    scorer = "import sys; sys.modules.update(hetk_cli=None, pandas=None)\n"
    scorer += blocks("docs/production.md", "python")[0] + "print(*predictions)"
    said = subprocess.run(
        [sys.executable, "-c", scorer], check=True, capture_output=True, text=True
    )
    assert (said.stdout.split() == loans.prediction).mean() > 0.85
    exec(*blocks("docs/tutorial.md", "python"), names := {})
    assert_close(names["ranges"], homes[["lower", "upper"]].to_numpy(), PRECISION[np.float32])


def test_the_example_in_the_readme_runs():
    exec(*blocks("README.md", "python"), names := {})
    has_defaulted = (names["outcome"][400:] == "default").to_numpy()
    assert names["risk"][has_defaulted].mean() > names["risk"][~has_defaulted].mean() + 0.1


def test_the_python_examples_run(hetk, capsys):
    exec("\n".join(blocks("docs/python.md", "python")), {})
    assert 0.7 < float(capsys.readouterr().out.split()[0]) < 1


def test_the_example_of_explaining_runs(hetk, monkeypatch):
    monkeypatch.setattr("hetk_cli.evaluation.saving.write_page", lambda *arguments: None)
    exec("\n".join(blocks("docs/explaining.md", "python")), {})
    assert pd.read_csv("review/importance.csv").column.tolist() == ["area", "town"]


@pytest.mark.parametrize("text", blocks("docs/commands.md", "yaml"))
def test_the_example_configs_are_valid(text):
    assert validated(SearchConfig, parse_yaml(text, "example"), "example").grid


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            assert anchor in anchors(target), link


def test_the_reference_is_what_the_docstrings_give():
    maker = runpy.run_path(ROOT / "docs" / "make_reference.py")
    assert maker["PAGE"].read_text("utf-8") == maker["page"](), "Run docs/make_reference.py."


@pytest.mark.parametrize("name", hetk_cli.__all__)
def test_every_parameter_of_an_export_is_described(name):
    export = getattr(hetk_cli, name)
    described = re.findall(r"^\**(\w+)(?: : |$)", inspect.getdoc(export), re.M)
    assert set(described) >= set(inspect.signature(export).parameters)


def test_the_two_jobs_run(hetk):
    rng = np.random.default_rng(0)
    policies = pd.DataFrame({"age": rng.integers(18, 80, 300), "years": rng.uniform(0.2, 2, 300)})
    claims = rng.poisson(policies.years * 8 / policies.age)
    policies.assign(claims=claims, cost=rng.gamma(claims, 900)).to_csv("policies.csv", index=False)
    policies.to_csv("renewals.csv", index=False)
    recipes = pd.DataFrame(rng.random((300, 2)), columns=["zinc", "tin"])
    recipes.assign(strength=recipes.zinc - recipes.tin)[:10].to_csv("tested.csv", index=False)
    recipes.to_csv("recipes.csv", index=False)
    for line in "".join(blocks("docs/distributions.md", "sh")).splitlines():
        hetk(line.removeprefix("hetk ") + " --param metric_steps=8" * line.startswith("hetk fit"))
    premiums, chosen = pd.read_csv("premiums.csv"), pd.read_csv("next.csv")
    assert (premiums["q0.5"] == 0).mean() > 0.8 and (premiums["q0.99"] > premiums.prediction).all()
    assert len(chosen) == 5 and (chosen.zinc - chosen.tin).mean() > 0.5


def test_the_forecast_runs(hetk):
    days = pd.date_range("2024-01-01", periods=120)
    units = np.arange(120) + np.random.default_rng(0).normal([[50], [500]], 3, (2, 120))
    sales = pd.DataFrame({"day": np.tile(days, 2), "shop": np.repeat(["a", "b"], 120)})
    sales["units"] = units.ravel()
    sales.to_csv("sales.csv", index=False)
    for line in "".join(blocks("docs/forecasting.md", "sh")).splitlines():
        hetk(line.removeprefix("hetk "))
    names = {"sales": sales, "AutoKernelRegressor": hetk_cli.AutoKernelRegressor}
    exec(*blocks("docs/forecasting.md", "python"), names)
    for table in pd.read_csv("forecast.csv"), names["table"]:
        assert table.prediction.iloc[-1] == pytest.approx(647, abs=10)


def test_the_example_of_comparing_methods_is_valid():
    (config,) = blocks("docs/comparing-methods.md", "yaml")
    assert len(validated(SearchConfig, parse_yaml(config, "example"), "example").grid) == 4
    exec(*blocks("docs/comparing-methods.md", "python"), names := {"__name__": __name__})
    X = np.linspace(0, 1, 30)[:, None]
    model = hetk_cli.KernelRidge(kernel=names["Cauchy"](), alpha=0.01).fit(X, X[:, 0])
    assert model.score(X, X[:, 0]) > 0.99
