datasets: [{path: generated.csv, target: outcome}]
encodings: [hetero, target]
models: [svm, ridge, logistic, knn, boosting]
class_weight: balanced
grid:
  - {model: [svm, ridge, logistic, knn], kernel: laplace, gamma_scale: 3}
  - {model: svm, kernel: poly, degree: 1, C: 0.1}
  - {model: boosting, trees: 5, leaves: 4}
folds: 2
out: every-model
