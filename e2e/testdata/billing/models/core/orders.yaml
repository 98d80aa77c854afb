strategy: merge
merge_key: id
query: SELECT * EXCEPT (state) FROM till.orders WHERE state = 'done'
