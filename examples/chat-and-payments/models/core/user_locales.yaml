description: A row for each span of time in which a user had one locale; valid_to is NULL while it lasts
strategy: merge
merge_key: [user_id, version]
lag: 2s
query: |
  WITH states AS (
    -- A delete has no locale. A truncate, which also begins each new snapshot, deletes everyone.
    SELECT id, locale, _committed_at, _sequence FROM shop.users_history WHERE _op != 't'
    UNION ALL
    SELECT users.id, NULL, truncates._committed_at, truncates._sequence
    FROM (SELECT DISTINCT id FROM shop.users_history WHERE _op != 't') AS users
    CROSS JOIN core.user_truncates AS truncates
  ), changes AS (
    SELECT * FROM states
    QUALIFY locale IS DISTINCT FROM LAG(locale) OVER (PARTITION BY id ORDER BY _sequence)
  )
  SELECT
    id AS user_id, _sequence AS version, locale, _committed_at AS valid_from,
    LEAD(_committed_at) OVER (PARTITION BY id ORDER BY _sequence) AS valid_to
  FROM changes
  QUALIFY locale IS NOT NULL
