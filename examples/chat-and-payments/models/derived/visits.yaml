description: Each user's messages, split into visits wherever 30 minutes pass without one
strategy: merge
merge_key: [user_id, started_at]
lag: 2s
query: |
  WITH moments AS (
    SELECT user_id, sent_at, COUNT(*) AS messages
    FROM events.chat
    GROUP BY user_id, sent_at
  ), gaps AS (
    SELECT *, TIMESTAMP_DIFF(sent_at, LAG(sent_at) OVER (PARTITION BY user_id ORDER BY sent_at), MINUTE) AS idle_minutes
    FROM moments
  ), numbered AS (
    SELECT *, COUNTIF(idle_minutes >= 30) OVER (PARTITION BY user_id ORDER BY sent_at) AS visit
    FROM gaps
  )
  SELECT user_id, MIN(sent_at) AS started_at, MAX(sent_at) AS ended_at, SUM(messages) AS messages
  FROM numbered
  GROUP BY user_id, visit
