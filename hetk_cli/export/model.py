"""A compact model's scores, and the answers that follow from them."""

import json

import numpy as np
from onnx import ModelProto

from hetk_cli.auto.features.feature_map import FeatureMap
from hetk_cli.auto.features.words import Words
from hetk_cli.errors import InputError
from hetk_cli.export.columns import embedded
from hetk_cli.export.description import described_inputs
from hetk_cli.export.graph import DOUBLE, FLOAT, INT64, STRING, Graph
from hetk_cli.fitting.fitted import Fitted
from hetk_cli.models.predictors import LogLink, NotNegative, Predictor
from hetk_cli.network.predictor import Network
from hetk_cli.uncertainty.calibration import Calibrated, Calibration

_OUTPUTS = "prediction", "probabilities", "scores"


def as_onnx(model: Fitted) -> ModelProto:
    _require_exportable(model)
    graph = Graph(model.inputs.schema.layout.names)
    scores = _scores(graph, model, model.predictor)
    metadata = {
        "inputs": json.dumps(described_inputs(model.inputs), ensure_ascii=False),
        "dates": json.dumps(model.inputs.date_names),
    }
    if (labels := model.classes) is None:
        rates, exposure = graph.Squeeze(scores, [1]), model.inputs.exposure
        graph.output("prediction", graph.Mul(rates, exposure) if exposure else rates, DOUBLE)
        return graph.model(metadata)

    margins = graph.Sub(scores, np.asarray(model.cut, np.float64))
    if len(labels) == 2:
        chosen = graph.Cast(graph.Greater(graph.Squeeze(margins, [1]), 0.0), to=INT64)
        scores = graph.Mul(scores, [-0.5, 0.5])
    else:
        chosen = graph.ArgMax(margins, axis=1, keepdims=0)
    listed = labels.tolist()
    is_whole = all(type(each) is int and abs(each) < 2**63 for each in listed)
    written = np.array(listed, np.int64) if is_whole else np.array([*map(str, listed)], object)
    graph.output("prediction", graph.Gather(written, chosen), INT64 if is_whole else STRING)
    order = np.arange(len(labels))[:: -1 if model.is_reversed else 1]  # that of `classes_`
    scores = graph.Gather(scores, order, axis=1)
    if model.has_probabilities:
        graph.output("probabilities", graph.Softmax(scores), DOUBLE, len(labels))
    else:
        whole = graph.Mul(scores, 2.0) if len(labels) == 2 else scores
        graph.output("scores", whole, DOUBLE, len(labels))
    return graph.model(metadata | {"classes": json.dumps(written[order].tolist())})


def _require_exportable(model: Fitted) -> None:
    if not model.kind.is_plain:
        raise InputError(f"A model of {model.kind.noun} cannot be exported. Use hetk predict.")
    schema = model.inputs.schema
    if not model.is_compact:
        raise InputError(
            "Only a compact model can be exported, and this one holds its training rows. "
            "Fit it again with --compact; in Python, with compact=True."
        )
    assert isinstance(model.encoder, FeatureMap)
    readers = zip(schema.text, model.encoder.tfidfs, strict=True)
    if spelt := [name for name, reader in readers if not isinstance(reader, Words)]:
        raise InputError(
            f"ONNX cannot read runs of characters, as the model does in "
            f"{', '.join(map(repr, spelt))}. Fit it again without --text (in Python, text=), so "
            "that it reads whole words."
        )
    if clashes := [name for name in schema.layout.names if name in _OUTPUTS or not name]:
        raise InputError(
            f"ONNX cannot have an input called '{clashes[0]}'. Rename the column, and fit again."
        )


def _scores(graph: Graph, model: Fitted, predictor: Predictor) -> str:
    """Float64, of shape (rows, outputs)."""
    match predictor:
        case NotNegative(inner):
            return graph.Max(_scores(graph, model, inner), 0.0)
        case LogLink(inner):
            return graph.Exp(graph.Min(graph.Max(_scores(graph, model, inner), -700.0), 700.0))
        case Calibrated(inner, calibration):
            return _calibrated(graph, _scores(graph, model, inner), calibration)
    assert isinstance(predictor, Network) and isinstance(model.encoder, FeatureMap)
    units = embedded(graph, model.inputs, model.encoder, predictor)
    for weights, bias in zip([*predictor.hidden, predictor.last.T], predictor.biases, strict=True):
        active = graph.Relu(graph.Add(units, bias.astype(np.float32)))
        units = graph.MatMul(active, graph.Cast(weights, to=FLOAT))
    scaled = graph.Mul(graph.Cast(units, to=DOUBLE), predictor.scale)
    scores = graph.Add(scaled, predictor.centre.astype(np.float64))
    return graph.LogSoftmax(scores) if predictor.is_softmax else scores


def _calibrated(graph: Graph, scores: str, calibration: Calibration) -> str:
    heights, bias, floor = calibration.heights, calibration.bias, calibration.floor
    rises = graph.MatMul(graph.ramps(scores, calibration.knots[None]), np.diff(heights))
    curved = graph.Add(rises, heights[0] + bias)
    chances = graph.Softmax(graph.Mul(curved, [-0.5, 0.5]) if len(bias) == 1 else curved)
    logs = graph.Log(graph.Add(graph.Mul(chances, 1 - floor), floor / max(len(bias), 2)))
    return graph.MatMul(logs, [[-1.0], [1.0]]) if len(bias) == 1 else logs
