# The search for a table of your own: hetk gridsearch loans.csv --target default
# Its grid also serves any config that has none for the model or kernel that you ask for.
# docs/default-grid.md has the evidence for it.

# datasets: [{path: loans.csv, target: default, drop: [id], categorical: [zip], group: customer}]
# encodings: [hetero, target]  # the default; on a table with no categories, hetero alone
models: [auto, svm, ridge]  # auto learns its own metric, and needs no grid
max_rows: {ridge: 12000}  # beyond, ridge takes over five times as long as the SVM; --model ridge runs it
kernels: [laplace]  # the entries below that run; --kernel picks others

holdout: 0.15
folds: 5
seed: 0

# `gamma_scale` is gamma in units of one over the mean distance between rows, so it suits any table.
grid:
  - {model: svm, kernel: [rbf, laplace], gamma_scale: &widths [0.3, 1, 3], C: [0.3, 1, 3, 10]}
  - {model: svm, kernel: [linear, delta], C: [0.01, 0.1, 1, 10]}
  - {model: svm, kernel: poly, degree: 2, coef0: 1, C: [0.001, 0.01, 0.1]}

  - {model: ridge, kernel: [rbf, laplace], gamma_scale: *widths, alpha: [0.03, 0.3, 1, 3]}
  - {model: ridge, kernel: [linear, delta], alpha: [0.1, 1, 10, 100]}
  - {model: ridge, kernel: poly, degree: 2, coef0: 1, alpha: [10, 100, 1000]}

  - {model: logistic, kernel: [rbf, laplace], gamma_scale: *widths, C: [1, 10, 100]}
  - {model: logistic, kernel: [linear, delta], C: [0.01, 0.1, 1, 10]}
  - {model: logistic, kernel: poly, degree: 2, coef0: 1, C: [0.001, 0.01, 0.1]}

  - {model: knn, kernel: [rbf, laplace], gamma_scale: [1, 4, 16], k: [5, 15, 50, all]}

  - {model: boosting, learning_rate: 0.1, leaves: [4, 16], trees: [25, 50, 100, 200]}
