# The models of `hetk compare`, on many splits: a spread to set the thesis's single split beside.
# With --kernel there is one candidate, so only the held-out scores are of interest.

# The reproduction takes the class that sorts last as positive, and lets folds part copies.
datasets:
  - {name: bands, positive: noband}
  - cmc
  - {name: credit-g, positive: good}
  - {name: crx, positive: "-"}
  - diagnosis
  - heart
  - {name: hepatitis, positive: LIVE}
  - {name: horse-colic, group_copies: false}
  - house-votes
  - {name: ilpd, group_copies: false}
  - irish
  - {name: labor, positive: good}
  - post-operative
  - profb
  - servo
encodings: hetero
models: {classification: svm, regression: ridge}
fit_intercept: false
holdout: 0.15
folds: 2
repeats: 10

grid:
  - {kernel: linear, C: 1, alpha: 1}
  - {kernel: poly, C: 1, degree: 3, coef0: 0}
  - {kernel: poly, alpha: 1, degree: 2, coef0: 1}
  - {kernel: rbf, C: 1, alpha: 1, gamma: 0.1}
