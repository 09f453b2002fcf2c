"""Which level a new cell stands for. Files, frames, dicts and the ONNX graph all ask here."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from hetk_cli.data.batches import GIVEN_AS_NUMBERS, typed_frame
from hetk_cli.data.columns.casing import casings
from hetk_cli.data.columns.cells import BLANKS, Cells
from hetk_cli.data.columns.levels import as_category, factorize_text
from hetk_cli.data.columns.respelling import meaning, respelt
from hetk_cli.data.readers.raw import PADDING, tidy
from hetk_cli.data.table import Column
from hetk_cli.encoding.schema import Schema

MISSING_TO_PANDAS = ["None", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "<NA>"]
NO_AND_YES = (("false", "true"), ("no", "yes"), ("f", "t"), ("n", "y"), ("0", "1"))
_FEW_LEVELS = 20


def is_tidy(text: str) -> bool:
    """Whether `tidied` is sure to leave this level as it is."""
    if text in BLANKS or text != text.strip(PADDING) or not unicodedata.is_normalized("NFC", text):
        return False
    is_odd_boolean = text.lower() in ("true", "false") and not text.istitle()
    return not is_odd_boolean and not text.endswith(".0")


def tidied(values: pd.Series) -> pd.Series:
    """The category that these cells would make in a text file."""
    codes, texts = factorize_text(values)
    trimmed = as_category(codes, tidy(texts.to_pylist()))
    return Cells(pd.Series(trimmed, index=values.index, name=values.name)).category()


@dataclass(frozen=True, eq=False)
class LevelMatcher:
    """Finds the level behind a text that is not spelt exactly as one. It changes no state.

    `is_typed` says that the training cells were read as a file's are. Any `stand_in` is the level
    that a missing cell is read as.
    """

    schema: Schema
    column: Column
    is_typed: bool
    stand_in: str | None

    def respelt(self, texts: Sequence[str | None], *, by_value: bool = False) -> list[str | None]:
        """Each text, without what other programs do to a level. `None` is a missing cell.

        `by_value` says that the texts were numbers or dates, whose own spelling is lost.
        """
        name = self.column.name
        if self.is_typed:
            trimmed = pd.DataFrame({name: tidy([text or "" for text in texts]).to_pylist()})
            cells = typed_frame(trimmed, [self.column])[name]
        else:
            cells = pd.Series(texts, dtype=object)
        levels = list(self.schema.levels[name])
        cells = respelt(cells, levels, by_value or self.column.style == GIVEN_AS_NUMBERS)
        return cells.to_numpy(object, na_value=None).tolist()

    def guessed(self, texts: Sequence[str | None]) -> list[str | None]:
        """For each `respelt` text that is still no level, the one level that it can only mean.

        That is the level in other letter case, or the same answer of yes or no. Failing those,
        a word that pandas reads as missing is missing. Any other text stays as it is.
        """
        if not self.schema.matches_loosely:
            return list(texts)
        given = {text for text in texts if text is not None}
        strange = given - self.schema.levels_among(self.column.name, given)
        candidates = {text: self._candidates(text) for text in strange}
        known = self.schema.levels_among(self.column.name, set().union(*candidates.values()))
        guesses: dict[str | None, str | None] = {None: self.stand_in}
        for text, own in candidates.items():
            if len(found := own & known) == 1:
                guesses[text] = found.pop()
            elif text in MISSING_TO_PANDAS:
                guesses[text] = self.stand_in
        return [guesses.get(text, text) for text in texts]

    @cached_property
    def has_twins(self) -> bool:
        """Whether two levels may be one number, as 3.1 and 3.10 are."""
        return len(self._meanings) < len(self.schema.levels[self.column.name])

    def is_plainly_new(self, text: str) -> bool:
        """A quick test that a text, which is no level, would also be unseen after all matching."""
        if self.column.missing or text in MISSING_TO_PANDAS or not is_tidy(text):
            return False
        if meaning(text, True) != text or text in self._meanings:
            return False
        candidates = self._candidates(text)
        if self.column.name in self.schema.hidden:
            return not self.schema.levels_among(self.column.name, {text, *candidates})
        return self._meanings.isdisjoint(meaning(each, True) for each in candidates)

    def _candidates(self, text: str) -> set[str]:
        """What `text` might stand for. They come from the text, as a rare level may be hidden."""
        found = set(self._other_names.get(text, ()))
        if len(text) > 1 and text in (usual := casings(text)):  # s and S may well be two codes
            found |= usual
        if text.endswith(" 00:00:00"):  # pandas writes a whole day with or without its time
            found.add(text.removesuffix(" 00:00:00"))
        return found

    @cached_property
    def _other_names(self) -> dict[str, set[str]]:
        """In a column of few levels, those that a text may stand for: "HS-grad" for "HS-GRAD"."""
        levels = list(self.schema.levels[self.column.name])
        names: dict[str, set[str]] = {}
        if len(levels) > _FEW_LEVELS:
            return names
        is_yes_or_no = {level.lower() for level in levels} in map(set, NO_AND_YES)
        for level in levels:
            words = [level] if len(level) > 1 else []
            if is_yes_or_no:
                is_yes = any(level.lower() == yes for _, yes in NO_AND_YES)
                words = [pair[is_yes] for pair in NO_AND_YES]
            for name in set().union(*map(casings, words)):
                names.setdefault(name, set()).add(level)
        return names

    @cached_property
    def _meanings(self) -> frozenset[str]:
        return frozenset(meaning(level, True) for level in self.schema.levels[self.column.name])
