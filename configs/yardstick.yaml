# The default grid of table.yaml beside gradient boosting, on the same folds.
# docs/default-grid.md gives the commands and the outcome.

datasets:
  - bands
  - cmc
  - credit-g
  - crx
  - diagnosis
  - heart
  - hepatitis
  - horse-colic
  - house-votes
  - ilpd
  - irish
  - labor
  - post-operative
  - profb
  - servo
  - adult
  - kobe
  # Three tables with many levels. docs/default-grid.md says where to get the files.
  - name: amazon
    path: amazon-employee-access.csv.gz
    target: ACTION
    categorical: [RESOURCE, MGR_ID, ROLE_ROLLUP_1, ROLE_ROLLUP_2, ROLE_DEPTNAME, ROLE_TITLE,
                  ROLE_FAMILY_DESC, ROLE_FAMILY, ROLE_CODE]
  - {name: salaries, path: employee-salaries.csv.gz, target: current_annual_salary}
  - name: midwest
    path: midwest-survey.csv
    target: Census_Region
    drop: [RespondentID, In_what_ZIP_code_is_your_home_located]  # the ZIP code gives the target away

models: [svm, ridge, boosting]
max_rows: {ridge: 6000}
folds: 3
repeats: 5
seed: 0
