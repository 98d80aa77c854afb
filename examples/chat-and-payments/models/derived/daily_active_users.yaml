description: How many users sent a message on each day, in UTC
strategy: append
schedule: "0 0 * * *"
partition_by: day
checks:
  - unique: [day]
query: |
  SELECT DATE(sent_at) AS day, COUNT(DISTINCT user_id) AS active_users
  FROM events.chat
  WHERE sent_at >= @window_start AND sent_at < @window_end
  GROUP BY day
