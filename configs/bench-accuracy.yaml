# hetk bench accuracy: auto beside CatBoost, LightGBM and skrub on 15 public tables.
# The files are looked for in the working folder. results/accuracy says where each comes from.
# For a table of your own: hetk bench accuracy --dataset loans.csv --target default

datasets:
  - {path: adult.csv.gz, target: y, task: binary}
  - {path: bank_marketing.csv.gz, target: deposit, task: binary}
  - {path: online_shoppers.csv.gz, target: Revenue, task: binary}
  - {path: credit_data.csv.gz, target: Status, task: binary}
  - {path: flight_delays.csv.gz, target: delayed, task: binary}
  - {path: thyroid_sick.csv.gz, target: Class, task: binary}
  - {path: coil2000.csv.gz, target: Purchase, task: binary}
  - {path: hpc_jobs.csv.gz, target: class, task: multiclass}
  - {path: diamonds.csv.gz, target: price, task: regression}
  - {path: king_county.csv.gz, target: price, task: regression}
  - {path: used_cars.csv.gz, target: selling_price, task: regression}
  - {path: gss_wages.csv.gz, target: realrinc, task: regression}
  - {path: salaries.csv.gz, target: current_annual_salary, task: regression}
  - {path: amazon.csv.gz, target: y, task: binary}
  - {path: videogame_genre.csv.gz, target: Genre, task: multiclass}

peers: [catboost, lightgbm, skrub]
splits: 3
seed: 0
holdout: 0.3      # the first 70% of the shuffled rows may train
train_rows: 4000  # but at most so many of them; `all` for no limit
test_rows: 10000  # at most so many of the rows that follow are the test

# generated: [100000]  # made-up tables with so many training rows
# cap: 45              # seconds. A peer is stopped after so long, if also a tenth slower than auto
# patience: 120        # seconds. After a fit of so long, its table gets no further split
