"""Whatever a compact model keeps of its training table is shared by several rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.features.knots import QuantileKnots
from hetk_cli.auto.features.pairs import ColumnPair
from hetk_cli.auto.features.words import Words
from hetk_cli.encoding.base import Encoder, look_up
from hetk_cli.encoding.clock import clock_position
from hetk_cli.encoding.rows import Rows
from hetk_cli.encoding.schema import FIRST_LEVEL, MISSING, UNSEEN, Schema
from hetk_cli.targets.targets import Targets

FEWEST_ROWS = 5
_NEEDS_SPELLING = 0.01  # the share of rows with a rare string, above which a column stays text


@dataclass(frozen=True, eq=False)
class CommonLevels(Encoder):
    """Recodes raw rows for a `schema` without the rare levels, which become unseen."""

    schema: Schema
    lookups: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, schema: Schema, raw: Rows) -> "CommonLevels":
        levels = {}
        lookups = []
        text = []
        for (name, own), codes in zip(schema.levels.items(), raw.codes.T, strict=True):
            counts = np.bincount(codes, minlength=FIRST_LEVEL + len(own))[FIRST_LEVEL:]
            is_common = counts >= FEWEST_ROWS
            levels[name] = own[is_common]
            recoded = np.where(is_common, is_common.cumsum() - 1 + FIRST_LEVEL, UNSEEN)
            lookups.append(np.append([MISSING, UNSEEN], recoded))
            has_many_rare = counts[~is_common].sum() > _NEEDS_SPELLING * len(raw)
            if name in schema.text and schema.declared.get(name, has_many_rare):
                text.append(name)
        return cls(schema=replace(schema, levels=levels, text=tuple(text)), lookups=tuple(lookups))

    def transform(self, raw: Rows) -> Rows:
        codes = np.empty_like(raw.codes)
        for column, recoded in enumerate(look_up(self.lookups, raw.codes)):
            codes[:, column] = recoded
        text = None
        if raw.text is not None and self.schema.text:
            text = raw.text[:, [raw.layout.text.index(name) for name in self.schema.text]]
        return Rows(raw.numbers, codes, self.schema.layout, text=text)

    def blurred_rows(self, raw: Rows) -> Rows:
        """The rows recoded, and with their numbers `blurred`."""
        numbers = np.reshape([blurred(each) for each in raw.numbers.T], raw.numbers.shape[::-1])
        return replace(self.transform(raw), numbers=numbers.T)


def blurred(values: np.ndarray) -> np.ndarray:
    """Each value as a round number in the span of five or more that neighbour it in rank.

    One that five rows share stays. Nothing lies beyond the fifth lowest or the fifth highest.
    """
    known = np.flatnonzero(~np.isnan(values))
    out = np.full(len(values), np.nan)
    if len(known) < FEWEST_ROWS:
        return out
    ordered = np.sort(values[known])
    distinct, which = np.unique(values[known], return_inverse=True)
    firsts = ordered.searchsorted(distinct)
    ends = ordered.searchsorted(distinct, "right")
    margin = min(FEWEST_ROWS - 1, (len(known) - FEWEST_ROWS) // 2)
    lows = np.clip(firsts - FEWEST_ROWS // 2, margin, len(known) - margin - FEWEST_ROWS)
    rounded = _roundest(ordered[lows], ordered[lows + FEWEST_ROWS - 1])
    out[known] = np.where(ends - firsts >= FEWEST_ROWS, distinct, rounded)[which]
    return out


def blurred_feature_map(
    raw: Rows,
    targets: Targets,
    *,
    plain: Collection[str],
    spelt: Collection[str],
    pairs: Sequence[ColumnPair],
) -> FeatureMap:
    """The `plain` columns offer nothing but their own number, and so are in none of the `pairs`.

    The texts in `spelt` are read by their runs of characters, and the others by their words.
    """
    layout = replace(raw.layout, dates=tuple(n for n in raw.layout.dates if n not in plain))
    is_plain = [name in plain for name in layout.numbers]
    allowed = tuple(pair for pair in pairs if not (is_plain[pair.first] or is_plain[pair.second]))
    whole = FeatureMap.fit(replace(raw, layout=layout), targets, pairs=allowed)
    readers = (
        ngrams if name in spelt else Words.fit(raw.column(name)[1], fewest_rows=FEWEST_ROWS)
        for name, ngrams in zip(layout.text, whole.tfidfs, strict=True)
    )
    bare = replace(whole, counted=whole.counted[:0], counts=(), tfidfs=tuple(readers))
    clock = clock_position(raw, targets)
    knots = (
        QuantileKnots.fit(name, blurred(values), is_clock=position == clock)
        for position, (name, values) in enumerate(bare.numbers(raw))
    )
    return replace(bare, knots=tuple(knots))


def _roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The multiple of the highest power of two from `low` to `high`, or nearly."""
    with np.errstate(all="ignore"):
        step = np.exp2(np.floor(np.log2(high / 2 - low / 2)) + 1)
        rounded = np.ceil(low / step) * step
    return np.where(np.isfinite(rounded), np.minimum(rounded, high), low)
