"""From raw columns to the sum that enters a network, as `FeatureMap` and `Embedding` do it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hetk_cli.data.columns.cells import BLANKS
from hetk_cli.data.table import Column
from hetk_cli.encoding.schema import FIRST_LEVEL, MISSING, UNSEEN
from hetk_cli.export.graph import DOUBLE, FLOAT, INT64, STRING, Graph
from hetk_cli.models.features import KNOTS, FeatureMap
from hetk_cli.models.network.predictor import Network
from hetk_cli.models.validation.columns import Inputs, marked_numbers


def embedded(graph: Graph, inputs: Inputs, feature_map: FeatureMap, network: Network) -> str:
    """Float32, of shape (rows, width)."""
    schema, values = inputs.schema, {}
    for column in inputs.columns:
        if (levels := schema.levels.get(column.name)) is None:
            values[column.name] = _number(graph, column)
        else:
            values[column.name] = _code(graph, column, levels, bool(inputs.typed))
    numbers = [values[name] for name in schema.numeric]
    codes = [values[name] for name in schema.levels]
    codes += [graph.Cast(graph.IsNaN(numbers[k]), to=INT64) for k in feature_map.gaps]
    numbers += [
        part for name in feature_map.layout.dates for part in _calendar(graph, values[name])
    ]

    table, terms = graph.Cast(network.table, to=FLOAT), []
    if numbers:
        hats = _hats(graph, graph.columns(numbers), feature_map)
        lines = sum(len(each.knots) for each in feature_map.knots)
        terms.append(graph.MatMul(hats, graph.Slice(table, [0], [lines])))
    for code, slots in zip(codes, network.embedding.slots, strict=True):
        terms.append(graph.Gather(table, graph.Gather(slots, graph.Min(code, len(slots) - 1))))
    return graph.Sum(*terms)


def _number(graph: Graph, column: Column) -> str:
    value = graph.input(column.name, DOUBLE)
    for mark in sorted(marked_numbers(column)):
        value = graph.Where(graph.Equal(value, mark), np.nan, value)
    return value


def _code(graph: Graph, column: Column, levels: pd.Index, is_from_file: bool) -> str:
    codes = dict.fromkeys([*(sorted(BLANKS) if is_from_file else [""]), *column.missing], MISSING)
    codes |= {level: code for code, level in enumerate(levels, FIRST_LEVEL)}
    return graph.LabelEncoder(
        graph.input(column.name, STRING),
        keys_strings=list(codes),
        values_int64s=list(codes.values()),
        default_int64=UNSEEN,
    )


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


def _calendar(graph: Graph, days: str) -> Iterator[str]:
    """The weekday, the month and the hour. Years start in March, so that leap days come last."""

    def quotient(value: str, divisor: float) -> str:
        return graph.Floor(graph.Div(value, float(divisor)))

    def remainder(value: str, divisor: float) -> str:
        return graph.Sub(value, graph.Mul(quotient(value, divisor), float(divisor)))

    def linear(value: str, slope: float, offset: float) -> str:
        return graph.Add(graph.Mul(value, float(slope)), float(offset))

    midnight = graph.Floor(days)
    yield remainder(linear(midnight, 1, 3), 7)
    # Neri and Schneider, Euclidean affine functions and their application to calendar algorithms,
    # 2022. There are 146,097 days in four centuries, 1,461 in four years, and 153 in five months.
    day = linear(midnight, 1, 719_468)
    for cycle in 146_097, 1461:
        day = quotient(remainder(linear(day, 4, 3), cycle), 4)
    yield remainder(linear(quotient(linear(day, 5, 2), 153), 1, 2), 12)
    yield graph.Mul(graph.Sub(days, midnight), 24.0)
