query: |
  SELECT MAX(n) AS seq,
    COUNTIF(made_at > CURRENT_TIMESTAMP() - INTERVAL 8 SECOND) AS transfers,
    SUM(IF(made_at > CURRENT_TIMESTAMP() - INTERVAL 8 SECOND, amount, 0)) AS amount
  FROM bank.transfers
lag: 1s
