description: The days on which each user sent a message
strategy: merge
merge_key: [user_id, day]
query: |
  SELECT DISTINCT user_id, DATE(sent_at) AS day
  FROM events.chat
