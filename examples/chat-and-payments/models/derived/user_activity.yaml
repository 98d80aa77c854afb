description: How much each user chats
strategy: merge
merge_key: user_id
export:
  key: user_id
query: |
  SELECT user_id, COUNT(*) AS messages, COUNT(DISTINCT channel) AS channels, MAX(sent_at) AS last_sent_at
  FROM events.chat
  GROUP BY user_id
