"""A thin way to write ONNX nodes as calls: `graph.Add(x, 1.0)`."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, checker, helper, numpy_helper

from hetk_cli import __version__

DOUBLE, FLOAT, INT64, STRING = (
    getattr(TensorProto, n) for n in ("DOUBLE", "FLOAT", "INT64", "STRING")
)
_IR_VERSION = 9
_OPSETS = {"": 20, "ai.onnx.ml": 3}  # 20 is the first that can split a string


class Graph:
    """A value is its name. An operand that is no name becomes a constant."""

    def __init__(self, reserved: Sequence[str]) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []
        self._names = (name for k in count() if (name := f"_{k}") not in reserved)

    def __getattr__(self, operator: str) -> Callable[..., str]:
        def node(*operands: Any, **attributes: Any) -> str:
            names = [each if isinstance(each, str) else self._constant(each) for each in operands]
            domain = "ai.onnx.ml" if operator == "LabelEncoder" else ""
            out = next(self._names)
            self._nodes.append(
                helper.make_node(operator, names, [out], domain=domain, **attributes)
            )
            return out

        return node

    def input(self, name: str, kind: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows"]))
        return name

    def output(self, name: str, value: str, kind: int, *width: int) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *width]))

    def strings(self, texts: Sequence[str]) -> str:
        """A constant vector. As a plain operand, a string would be taken for a name."""
        return self._constant(np.array(texts, object))

    def split(self, texts: str, **attributes: Any) -> str:
        """The pieces of each string along one more axis, padded with empty strings."""
        outputs = [next(self._names), next(self._names)]  # the second counts the pieces
        self._nodes.append(helper.make_node("StringSplit", [texts], outputs, **attributes))
        return outputs[0]

    def columns(self, vectors: Sequence[str]) -> str:
        return self.Concat(*(self.Unsqueeze(each, [1]) for each in vectors), axis=1)

    def ramps(self, values: str, knots: np.ndarray) -> str:
        """How far each value has come, from 0 to 1, between each two `knots`: one more axis.

        The knots have a line for each column, or one for all. Lines may end in repeats.
        """
        inside = self.Min(self.Max(values, knots[:, 0]), knots[:, -1])
        steps = self.Sub(self.Unsqueeze(inside, [2]), knots[:, :-1])
        widths = np.diff(knots)
        return self.Min(self.Max(self.Div(steps, np.where(widths, widths, np.inf)), 0.0), 1.0)

    def model(self, metadata: dict[str, str]) -> ModelProto:
        graph = helper.make_graph(self._nodes, "hetk", self._inputs, self._outputs, self._constants)
        model = helper.make_model(
            graph,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            producer_name="hetk",
            producer_version=__version__,
        )
        helper.set_model_props(model, metadata)
        checker.check_model(model, full_check=True)
        return model

    def _constant(self, value: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(value), next(self._names)))
        return self._constants[-1].name
