datasets: [{path: payments.csv, target: status}, {path: without-id.csv, target: status}]
encodings: [hetero]
grid: [{model: ridge, kernel: rbf, alpha: [0.1, 1]}]
metric: f1
folds: 2
out: run
