"""Column names match whatever their letter case and stray spaces."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

from hetk_cli.errors import InputError, suggestion

_QUANTITY_WORDS = {
    *("amount", "balance", "cost", "fee", "income", "price", "revenue", "salary", "sales", "total"),
    *("dose", "height", "length", "rate", "size", "temperature", "volume", "weight", "width"),
}


def words_of(name: str) -> set[str]:
    """patient_id and PatientID both give patient and id."""
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_a_quantity(name: str) -> bool:
    """Whether a column is named as an amount or a measurement, and not as a code for one."""
    words = words_of(name)
    return bool(words & _QUANTITY_WORDS) and not words & {"code", "version"}


def loose(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).casefold().split())


class Names:
    """The names of a table's columns. An exact match beats a loose one."""

    def __init__(self, names: Iterable[object]) -> None:
        self._names = [str(name) for name in names]
        self._alike: defaultdict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(self._names):
            self._alike[loose(name)].append(position)

    def __contains__(self, name: str) -> bool:
        return loose(name) in self._alike

    def position(self, name: str, purpose: str) -> int:
        """Where `name` is. `purpose` says, in an error, who asked for it."""
        if name not in self:
            spelled = {loose(each): each for each in self._names}
            nearest = get_close_matches(loose(name), spelled, n=1)
            hint = suggestion(spelled[nearest[0]] if nearest else name, self._names)
            raise InputError(f"There is no column '{name}' ({purpose}). {hint}")
        alike = self._alike[loose(name)]
        matches = [each for each in alike if self._names[each] == name] or alike
        if len(matches) > 1:
            twins = " and ".join(f"'{self._names[each]}'" for each in matches)
            raise InputError(f"'{name}' ({purpose}) matches {twins}. Rename one of them.")
        return matches[0]

    def find(self, name: str, purpose: str) -> str:
        return self._names[self.position(name, purpose)]
