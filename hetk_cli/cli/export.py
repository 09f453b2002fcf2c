"""`hetk export`: a compact model for other languages."""

import logging
from pathlib import Path

import click

from hetk_cli.cli import options

log = logging.getLogger(__name__)


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The .onnx file."
)
def export(model_path: Path, out: Path) -> None:
    """Write a compact MODEL as ONNX, to be scored without hetk.

    Each column is an input: doubles with NaN for missing, or strings with "" for missing.
    A date is in days since 1970, and a time in seconds. The file's metadata describes each input.
    """
    from hetk_cli.export.saving import require_onnx

    require_onnx()
    from hetk_cli.export.model import as_onnx
    from hetk_cli.persistence.archive import read_model

    output = options.output_file(out, "export", model_path)
    model = read_model(model_path).fitted
    graph = as_onnx(model)
    with output.replacing() as scratch:
        scratch.write_bytes(graph.SerializeToString())
    outputs = " and ".join(each.name for each in graph.graph.output)
    log.info(f"Wrote {out}, with {len(graph.graph.input):,} inputs. It gives {outputs}.")
    if model.distribution:
        log.info("Intervals are not exported. For those, use hetk predict --interval.")
