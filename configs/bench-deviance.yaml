# hetk bench accuracy --config bench-deviance.yaml: counts and amounts, beside CatBoost and a GLM.
# The files are looked for in the working folder. results/jobs says where each comes from.

job: deviance
datasets:
  - {path: motorcycle_claims.csv.gz, target: antskad, likelihood: poisson, exposure: duration}
  - {path: motorcycle_costs.csv.gz, target: skadkost, likelihood: tweedie, exposure: duration}
  - {path: physician_visits.csv.gz, target: visits, likelihood: poisson}
splits: 3
train_rows: all
test_rows: 100000
