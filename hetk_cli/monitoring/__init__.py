"""`drift`: whether new rows are like those that a model learnt from. It needs no target."""
