"""Writes serial-share.csv here: how much of a fit of `auto` no number of cores can shorten.

The fit is cut up as for 16 cores, and its pieces then run in turn on one. Its *work* is all the
time that this takes. Its *span* is the longest chain of pieces that must follow one another. On p
cores, span + (work - span) / p bounds the time (Brent, Journal of the ACM, 1974), unless the cores
hold each other up over memory or the interpreter's lock.
"""

import time
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from hetk_cli import AutoKernelClassifier
from hetk_cli.auto.stack import workers
from hetk_cli.bench.accuracy.generated import generated_rows
from hetk_cli.runtime import threads
from hetk_cli.runtime.blas import limit_blas

CORES = 16


class InTurn:
    """Stands in for threads and forks, and adds up the time that they could have `saved`."""

    saved = 0.0

    def __call__(self, run, pieces, at_once, lends, own_cores=1):
        cores = threads.thread_count()
        before, start = self.saved, time.perf_counter()
        results, spans = [], []
        for piece in pieces:
            own_before, own_start = self.saved, time.perf_counter()
            token = threads._limit.set(cores if lends else own_cores)
            results.append(run(piece))
            threads._limit.reset(token)
            spans.append(time.perf_counter() - own_start - (self.saved - own_before))
        span = max(*spans, 0, sum(spans) / max(min(at_once, cores), 1))
        self.saved = before + time.perf_counter() - start - span
        return results

    def in_forks(self, run, count, *, at_once, **_):
        return self(run, range(count), at_once, lends=False, own_cores=max(1, CORES // count))


AutoKernelClassifier(n_jobs=1).fit(*generated_rows(6000, 0, 0))  # loads the compiled loops
lines = []
for rows in (1000, 4000, 45_000, 300_000):
    table, classes = generated_rows(rows, 0, 0)
    in_turn = InTurn()
    with (
        patch.object(threads, "_shared_out", in_turn),
        patch.object(workers, "in_forks", in_turn.in_forks),
        limit_blas(1),
    ):
        start = time.perf_counter()
        AutoKernelClassifier(n_jobs=CORES).fit(table, classes)
        work = time.perf_counter() - start
    span = work - in_turn.saved
    speedups = {f"speedup_on_{p}": work / (span + (work - span) / p) for p in (4, CORES)}
    lines.append({"rows": rows, "work": work, "span": span, "serial_share": span / work} | speedups)
pd.DataFrame(lines).round(2).to_csv(Path(__file__).with_name("serial-share.csv"), index=False)
