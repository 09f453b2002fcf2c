# hetk bench accuracy --config bench-quantiles.yaml: the pinball loss, beside CatBoost's MultiQuantile.
# The files are looked for in the working folder. results/jobs says where each comes from.

job: quantiles
task: regression
datasets:
  - {path: diamonds.csv.gz, target: price}
  - {path: king_county.csv.gz, target: price}
  - {path: used_cars.csv.gz, target: selling_price}
  - {path: gss_wages.csv.gz, target: realrinc}
  - {path: salaries.csv.gz, target: current_annual_salary}
  - {path: concrete_compressive_strength.csv.gz, target: ConcreteCompressiveStrength, drop: fold}
  - {path: Another-Dataset-on-used-Fiat-500.csv.gz, name: fiat_500, target: price, drop: fold}
  - {path: miami_housing.csv.gz, target: SALE_PRC, drop: fold}
  - {path: physiochemical_protein.csv.gz, target: ResidualSize, drop: fold}
splits: 1
train_rows: 4000
