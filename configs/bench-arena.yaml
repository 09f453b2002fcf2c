# hetk bench arena: auto's Elo against its time, on a folder of tables with published errors.

methods: [standard, catboost]  # also: kernels, for auto without trees or network; and best
fold: 0
seed: 0
apart: []  # tables that are also rated alone, such as those that shaped no choice
