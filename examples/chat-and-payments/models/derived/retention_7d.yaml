description: Of the users who signed up on a day, those who sent a message seven days later
strategy: merge
merge_key: cohort
lag: 2s
query: |
  SELECT DATE(u.created_at) AS cohort, COUNT(*) AS users, COUNT(a.user_id) AS retained,
    COUNT(a.user_id) / COUNT(*) AS retention
  FROM shop.users u
  LEFT JOIN core.active_days a ON a.user_id = u.id AND a.day = DATE(u.created_at) + 7
  GROUP BY cohort
