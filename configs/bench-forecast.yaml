# hetk bench accuracy --config bench-forecast.yaml: the last fifth of time, from the rest.
# The files are looked for in the working folder. results/jobs says where each comes from.

job: forecast
datasets:
  - {path: texas_homes.csv.gz, target: median, time: date}
  - {path: trend.csv, target: y, time: day}
