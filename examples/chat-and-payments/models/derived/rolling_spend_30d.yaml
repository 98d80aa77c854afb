description: What each user spent in the last 30 whole days. A user who has stopped paying drops out, and so does the feature.
owner: billing
strategy: replace
schedule: "0 0 * * *"
window: 30d
export:
  key: user_id
query: |
  SELECT user_id, SUM(amount) AS spent
  FROM core.payments
  WHERE paid_at >= @window_start AND paid_at < @window_end
  GROUP BY user_id
