# The source's tables, for checking models offline. Commit this file; `sluice check --refresh` rewrites it.
version: 1
tables:
  payments:
    key: [id]
    schema:
      - {name: id, type: INT64}
      - {name: user_id, type: STRING}
      - {name: amount, type: NUMERIC}
      - {name: status, type: STRING}
      - {name: created_at, type: TIMESTAMP}
  users:
    key: [id]
    schema:
      - {name: id, type: STRING}
      - {name: email, type: STRING}
      - {name: locale, type: STRING}
      - {name: created_at, type: TIMESTAMP}
  users_history:
    schema:
      - {name: id, type: STRING}
      - {name: email, type: STRING}
      - {name: locale, type: STRING}
      - {name: created_at, type: TIMESTAMP}
      - {name: _op, type: STRING}
      - {name: _committed_at, type: TIMESTAMP}
      - {name: _sequence, type: INT64}
