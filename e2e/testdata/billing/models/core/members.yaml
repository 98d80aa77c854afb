strategy: merge
merge_key: id
query: |
  SELECT m.id, m.active, s.language
  FROM login.members m LEFT JOIN prefs.settings s ON s.member_id = m.id
