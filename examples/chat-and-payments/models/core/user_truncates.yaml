description: When shop.users was emptied or read afresh. Kept apart, so that only these recompute all of core.user_locales
strategy: append
query: SELECT _committed_at, _sequence FROM shop.users_history WHERE _op = 't'
