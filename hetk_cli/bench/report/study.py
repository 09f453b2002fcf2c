"""What a study's steps come to, written beside them."""

from collections.abc import Iterator
from pathlib import Path

from hetk_cli.bench.report import contrasts, reproduction
from hetk_cli.bench.study import StudyConfig, claim_summary, study_files, summary_files
from hetk_cli.data.output import write_csv
from hetk_cli.files import write_text


def summarise(config: StudyConfig, beside: Path) -> Iterator[str]:
    """Write the tables, and yield those for the terminal. `beside` is the config's folder."""
    folder = claim_summary(config)
    files = study_files(config)
    files.release(summary_files(config))
    try:
        yield from _write_summaries(config, beside, folder)
    finally:
        files.seal()


def _write_summaries(config: StudyConfig, beside: Path, folder: Path) -> Iterator[str]:
    if config.published:
        figures = reproduction.beside_published(config, beside / config.published)
        write_csv(figures, config.out / "reproduction.csv")
        write_text(markdown := reproduction.markdown(figures), folder / "reproduction.md")
        yield markdown
    if len(leads := contrasts.against_hetero(config)):
        write_csv(leads, config.out / "contrasts.csv")
        write_text(markdown := contrasts.markdown(leads), folder / "contrasts.md")
        yield markdown
        sheet = contrasts.scores(config)
        write_csv(sheet.numbers, folder / "scores.csv")
        write_text(f"{sheet.markdown()}\n{sheet.caption}\n", folder / "scores.md")
        write_text(sheet.latex(), folder / "scores.tex")
