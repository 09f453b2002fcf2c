# The thesis's grid search on the two tables that it left out as too large.
# Add `--encoding hetero` for the heterogeneous kernel alone, at a small part of the cost.

datasets: [adult, kobe]  # kobe needs its file: see `hetk fetch kobe`
encodings: [hetero, ohe, target]
models: svm
metric: auc

holdout: 0.15
folds: 5
seed: 0
cross_fit: false  # plain target encoding, as in the thesis

grid:
  - {kernel: linear, C: {logspace: [-2, 3, 5]}, smoothing: &smoothing [50, 100, 300, 500]}
  - {kernel: poly, C: [1, 10], coef0: [1, 10], degree: [1, 2], smoothing: *smoothing}
  - {kernel: rbf, C: [1, 10, 100, 1000], gamma: {logspace: [-5, 0, 4]}, smoothing: *smoothing}
