CREATE TABLE users (
  id text PRIMARY KEY,
  email text NOT NULL,
  locale text NOT NULL,
  created_at timestamptz NOT NULL
);
CREATE TABLE payments (
  id bigint PRIMARY KEY,
  user_id text NOT NULL,
  amount numeric(12, 2) NOT NULL,
  status text NOT NULL,
  created_at timestamptz NOT NULL
);
