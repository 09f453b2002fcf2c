# hetk bench accuracy --config bench-trials.yaml: choosing experiments, five at a time.
# The files are looked for in the working folder. results/jobs says where each comes from.

job: trials
datasets:
  - {path: crossed_barrel.csv.gz, target: toughness}
splits: 10  # starts, each from ten random rows
