query: |
  SELECT MOD(id, 3) AS id, MAX(seq) AS seq, SUM(balance) AS balance, SUM(received) AS received
  FROM core.positions
  GROUP BY 1
