import gzip

import pytest

from hetk_cli.data.sources import cache

pytestmark = pytest.mark.usefixtures("small_catalog")


@pytest.fixture
def root(tmp_path, files):
    root = tmp_path / "files"
    (root / "deep").mkdir(parents=True)
    (root / "plants.arff").write_bytes(files["plants.arff"])
    (root / "deep" / "fever.data.gz").write_bytes(gzip.compress(files["fever.data"]))
    return root


def test_plain_and_gzipped_files_are_found_and_absent_ones_named(run, root):
    result = run("fetch", "--from", root)
    assert result.exit_code == 0
    assert cache.read("plants") and cache.read("fever")
    assert "No weeds.arff" in result.stderr
    assert "It needs an account." in result.stderr


def test_a_table_asked_for_by_name_must_be_there(run, root):
    assert run("fetch", "plants", "weeds", "--from", root).exit_code == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"not gzip", "cannot be read"),
        (gzip.compress("a\tb\n".encode("utf-16"), mtime=0), "3 fields"),
    ],
)
def test_a_bad_file_fails_alone(run, root, content, message):
    (root / "deep" / "fever.data.gz").write_bytes(content)
    result = run("fetch", "--from", root)
    assert result.exit_code == 1
    assert message in result.stderr
    assert cache.read("plants") and not cache.read("fever")


def test_a_sound_copy_wins_over_a_changed_one(run, root, files):
    (root / "deep" / "plants.arff").write_bytes(files["plants.arff"].replace(b"clay", b"loam"))
    assert run("fetch", "plants", "--from", root).exit_code == 0
    assert set(cache.read("plants").raw.cells["soil"]) == {"clay", "sand"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plant"], "Did you mean 'plants'?"),
        (["openml:iris"], "needs a number"),
        (["locked"], "It needs an account."),
        (["uci:3", "--from", "."], "catalog names only"),
        (["--from", "."], "Nothing to fetch"),
    ],
)
def test_bad_usage(run, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = run("fetch", *arguments)
    assert result.exit_code == 2
    assert message in result.stderr
