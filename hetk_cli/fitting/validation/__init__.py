"""How rows reach a model: matched, typed and spelt as in training, and checked against it."""
