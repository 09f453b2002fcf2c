"""From raw columns to the sum that enters a network, as `FeatureMap` and `Embedding` do it."""

import numpy as np

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.features.knots import KNOTS
from hetk_cli.auto.features.pairs import ColumnPair
from hetk_cli.auto.features.words import Words
from hetk_cli.data.table import Column
from hetk_cli.export import levels, text
from hetk_cli.export.calendar import date_parts
from hetk_cli.export.graph import DOUBLE, FLOAT, INT64, STRING, Graph
from hetk_cli.fitting.validation.columns import Inputs, marked_numbers
from hetk_cli.network.predictor import Network


def embedded(graph: Graph, inputs: Inputs, feature_map: FeatureMap, network: Network) -> str:
    """Float32, of shape (rows, width)."""
    schema = inputs.schema
    values, texts = _read(graph, inputs)
    numbers = [values[name] for name in schema.numeric]
    codes = [values[name] for name in schema.levels]
    codes += [graph.Cast(graph.IsNaN(numbers[k]), to=INT64) for k in feature_map.gaps]
    for name in feature_map.layout.dates:
        parts = date_parts(graph, values[name])
        numbers += [parts[part] for part in feature_map.date_parts]
    numbers += [text.leading_number(graph, texts[schema.text[k]]) for k in feature_map.measured]
    numbers += [_of_pair(graph, pair, numbers) for pair in feature_map.pairs]

    table = graph.Cast(network.table, to=FLOAT)
    terms = []
    if numbers:
        hats = _hats(graph, graph.columns(numbers), feature_map)
        lines = sum(len(each.knots) for each in feature_map.knots)
        terms.append(graph.MatMul(hats, graph.Slice(table, [0], [lines])))
    for code, slots in zip(codes, network.embedding.slots, strict=True):
        terms.append(graph.Gather(table, graph.Gather(slots, graph.Min(code, len(slots) - 1))))
    for position, name in enumerate(schema.text):
        words = feature_map.tfidfs[position]
        assert isinstance(words, Words)
        of_words = _lines_of_words(network, position, len(words.vocabulary))
        terms.append(text.embedded_words(graph, texts[name], words, of_words))
    return graph.Sum(*terms)


def _read(graph: Graph, inputs: Inputs) -> tuple[dict[str, str], dict[str, str]]:
    """Adds the inputs. Gives each column's raw numbers or codes, and each text's strings."""
    values, texts = {}, {}
    for column in inputs.columns:
        name = column.name
        if (own_levels := inputs.schema.levels.get(name)) is None:
            values[name] = _number(graph, column)
            continue
        cells = levels.trimmed(graph, graph.input(name, STRING), own_levels)
        values[name] = levels.codes(graph, cells, inputs, name)
        if name in inputs.schema.text:
            texts[name] = text.as_read(graph, cells, values[name], own_levels)
    return values, texts


def _lines_of_words(network: Network, position: int, word_count: int) -> np.ndarray:
    """The table's line for each word of the text at `position`; zeros for one that has none."""
    vocabularies = network.embedding.vocabularies
    start = len(network.table) - sum(map(len, vocabularies[position:]))
    known = vocabularies[position]
    lines = np.zeros((word_count, network.table.shape[1]), network.table.dtype)
    lines[known] = network.table[start : start + len(known)]
    return lines


def _number(graph: Graph, column: Column) -> str:
    value = graph.input(column.name, DOUBLE)
    for mark in sorted(marked_numbers(column)):
        value = graph.Where(graph.Equal(value, mark), np.nan, value)
    return value


def _of_pair(graph: Graph, pair: ColumnPair, numbers: list[str]) -> str:
    operation = graph.Div if pair.is_ratio else graph.Mul
    value = operation(numbers[pair.first], numbers[pair.second])
    return graph.Where(graph.IsInf(value), np.nan, value)


def _hats(graph: Graph, numbers: str, feature_map: FeatureMap) -> str:
    """The weight of each knot's line: 1 at the knot, and falling to 0 at its neighbours."""
    counts = [len(each.knots) for each in feature_map.knots]
    knots = [np.pad(k.knots, (0, KNOTS - len(k.knots)), "edge") for k in feature_map.knots]
    medians = np.array([each.median for each in feature_map.knots], np.float64)
    ramps = graph.ramps(graph.Where(graph.IsNaN(numbers), medians, numbers), np.array(knots))
    places = graph.Cast(graph.ReduceSum(ramps, [2], keepdims=0), to=FLOAT)
    of_lines = graph.Gather(places, np.arange(len(counts)).repeat(counts), axis=1)
    offsets = graph.Sub(of_lines, np.concatenate([np.arange(n, dtype="f4") for n in counts]))
    return graph.Relu(graph.Sub(np.float32(1), graph.Abs(offsets)))
