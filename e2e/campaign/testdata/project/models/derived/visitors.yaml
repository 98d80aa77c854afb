merge_key: person
lag: 1s
export: {columns: [visits]}
query: SELECT person, COUNT(*) AS visits, MAX(id) AS newest FROM events.visits GROUP BY person
