"""A compact model as an ONNX graph, which takes raw columns. See docs/production.md."""
