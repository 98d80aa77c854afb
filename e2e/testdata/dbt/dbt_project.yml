name: library
version: 1.0.0
profile: library
vars: {loan_days: 14}
models:
  library:
    staging: {+materialized: view, +schema: staging}
    marts: {+materialized: table}
seeds:
  library:
    raw_loans: {+column_types: {fee: numeric}}
