# The search that `hetk gridsearch` uses for the catalog's tables and for demo; for a table of your
# own it uses table.yaml. It has the thesis's grid, but its target encoding is cross-fitted.
# gridsearch.yaml reruns the thesis.

datasets: [bands, cmc, credit-g, crx, diagnosis, heart, hepatitis, horse-colic, house-votes, ilpd,
           irish, labor, post-operative, profb, servo]
encodings: [hetero, ohe, target]
models: {classification: svm, regression: ridge}
metric: {classification: auc, regression: r2}  # the best mean over the folds wins

holdout: 0.15  # scored once, by the winner refitted on all other rows
folds: 5
repeats: 1     # of the whole protocol, each on fresh splits
seed: 0

fit_intercept: false  # as in the thesis, for which the grid was made

# An entry stands for every combination of its values. `smoothing` applies to target encoding only.
grid:
  # 29 candidates for the SVM
  - {kernel: linear, C: {logspace: [-2, 3, 5]}, smoothing: &svm [50, 100, 300, 500]}
  - {kernel: poly, C: [1, 10], coef0: [1, 10], degree: [1, 2], smoothing: *svm}
  - {kernel: rbf, C: [1, 10, 100, 1000], gamma: {logspace: [-5, 0, 4]}, smoothing: *svm}
  # 1,650 candidates for ridge
  - {kernel: linear, alpha: &alpha {logspace: [-4, 4, 30]}, smoothing: &ridge [50, 300, 500, 700, 1000]}
  - {kernel: poly, alpha: *alpha, coef0: {linspace: [0, 35, 8]}, degree: [1, 2, 3], smoothing: *ridge}
  - {kernel: rbf, alpha: *alpha, gamma: {logspace: [-4, 1, 30]}, smoothing: *ridge}
