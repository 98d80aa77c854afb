CREATE TABLE members (id text PRIMARY KEY, active boolean NOT NULL);
CREATE TABLE settings (member_id text PRIMARY KEY, language text);
CREATE TABLE orders (id bigint PRIMARY KEY, member_id text NOT NULL, price numeric(10, 2) NOT NULL, state text NOT NULL, placed_at timestamptz NOT NULL);
INSERT INTO members VALUES ('m1', true), ('m2', true), ('m3', false);
INSERT INTO settings VALUES ('m1', 'fi');
INSERT INTO orders VALUES
  (1, 'm1', 10.25, 'done', '2025-03-01 09:00:00Z'),
  (2, 'm1', 4.50, 'done', '2025-03-01 09:59:59Z'),
  (3, 'm1', 1.75, 'done', '2025-03-01 13:30:00Z'),
  (4, 'm2', 3.00, 'done', '2025-03-01 09:10:00Z'),
  (5, 'm2', 80.00, 'open', '2025-03-01 11:00:00Z'),
  (6, 'm3', 7.00, 'done', '2025-03-01 11:00:00Z');
