description: How many messages each channel of the message service has, after edits and deletes
merge_key: channel_id
query: |
  SELECT channel_id, COUNT(*) AS messages, COUNTIF(edited_at IS NOT NULL) AS edited, MAX(created_at) AS last_message_at
  FROM events.messages
  GROUP BY channel_id
