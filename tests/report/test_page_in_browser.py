"""The page as Chromium lays it out, away from the folder that it was written in."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="there is no chromium on PATH")

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--dump-dom",
]
# Frames, because a headless window cannot be as narrow as a phone.
MEASURE = """<script>onload = () => document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    page.querySelectorAll("details").forEach(each => each.open = true);
    const {scrollWidth, clientWidth} = page.documentElement;
    return {
      overflow: scrollWidth - clientWidth,
      cutOff: [...page.querySelectorAll(".scrolls")].filter(
        each => each.scrollWidth > each.clientWidth).length,
      text: page.body.innerText,
      strays: page.querySelectorAll("b, script, link, [href], [src]:not([src^='data:'])").length,
      images: [...page.images].map(image => [image.naturalWidth, image.width]),
      commandTop: page.querySelector(".command").getBoundingClientRect().top,
    };
  }))</script>"""


@pytest.fixture(scope="module")
def views(one_table, three_tables, tmp_path_factory):
    folder, runs = tmp_path_factory.mktemp("browser"), {"one": one_table, "three": three_tables}
    pages = {n: (run / "report.html").read_text(encoding="utf-8") for n, run in runs.items()}
    cases = [(name, width) for name in pages for width in (1200, 360)]
    frames = [f'<iframe width={w} srcdoc="{html.escape(pages[n])}"></iframe>' for n, w in cases]
    harness = folder / "frames.html"
    harness.write_text("".join(["<meta charset=utf-8>", MEASURE, *frames]), encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [BROWSER, *FLAGS, *as_root, f"--user-data-dir={folder / 'profile'}", harness.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=90).stdout.decode()
    found = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))
    return dict(zip(cases, found, strict=True))


@pytest.mark.parametrize("width", [1200, 360])
@pytest.mark.parametrize(("run", "names"), [("one", ["<b>x</b>"]), ("three", ["=1+1", "$a_$"])])
def test_page_fits_its_window_draws_its_plots_and_keeps_names_as_text(views, run, names, width):
    view = views[run, width]
    assert view["overflow"] == 0 and view["strays"] == 0
    assert len(view["images"]) >= 6
    assert all(decoded > 0 and shown >= 300 for decoded, shown in view["images"])
    assert all(name in view["text"] for name in names)
    assert not re.search(r"\bnan\b|\bNone\b", view["text"])


def test_the_answer_and_its_command_are_on_the_first_screen(views):
    assert views["one", 1200]["commandTop"] < 600


@pytest.mark.parametrize("run", ["one", "three"])
def test_no_table_is_cut_off_on_a_small_laptop(views, run):
    assert views[run, 1200]["cutOff"] == 0
