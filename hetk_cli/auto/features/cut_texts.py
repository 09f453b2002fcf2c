"""The texts of which a model reads only the beginning, so that its user can be told."""

from collections.abc import Iterator

from hetk_cli.auto.features.phrases import has_several_words
from hetk_cli.encoding.rows import LONGEST_TEXT, Rows


def about_cut_texts(raw: Rows, *, reads_words: bool) -> Iterator[str]:
    """A warning for each column with long cells, unless the model reads all its words."""
    if raw.text is None:
        return
    for name, strings in zip(raw.layout.text, raw.text.T, strict=True):
        count = sum(len(string) > LONGEST_TEXT for string in strings)
        if not count:
            continue
        if not has_several_words(strings):
            way_out = "To have all of each read, put spaces between its parts."
        elif reads_words:
            continue
        else:
            way_out = "auto, without kernels_only, reads them to the end."
        yield (
            f"Only the first {LONGEST_TEXT} characters of '{name}' are read, and {count:,} of its "
            f"cells are longer. {way_out}"
        )
