datasets: [{path: generated.csv, target: outcome}]
encodings: [hetero, learnt]
grid: [{model: auto, metric_steps: 2}, {kernel: laplace, alpha: 1}]
folds: 2
out: run
