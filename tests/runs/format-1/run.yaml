datasets: [{path: generated.csv, target: outcome}]
encodings: [hetero]
grid: [{kernel: rbf, gamma: 0.1, C: [1, 10]}]
folds: 2
out: run
