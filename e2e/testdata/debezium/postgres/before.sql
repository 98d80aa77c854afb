CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE items (
  id int PRIMARY KEY, n bigint NOT NULL, flag boolean, small smallint, ratio real, exact double precision,
  price numeric(12, 2), free numeric, name varchar(20), padded char(3), token uuid, mood mood,
  day date, clock time, seen timestamp(3), local timestamp, at timestamptz, span interval, tags text[],
  body text, blob bytea, doc jsonb, numbers int[]
);
ALTER TABLE items ALTER body SET STORAGE EXTERNAL, ALTER blob SET STORAGE EXTERNAL, ALTER doc SET STORAGE EXTERNAL, ALTER numbers SET STORAGE EXTERNAL;
INSERT INTO items (id, n) VALUES (1, 0);
INSERT INTO items VALUES (2, -9223372036854775808, true, -3, 0.1, 1e300, -1234567890.05, 55.066315446079813, 'é€😀', 'a',
  'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'high', '1969-12-31', '23:59:59.999999', '1969-12-31 12:00:00.5', '9999-12-31 23:59:59.999999',
  '2026-03-01 10:00:00.000001+02', '1 year 2 mons -3 days 04:05:06.7', '{a,""}', 'short', '\x00ff', '{"b": [1, null], "a": "é"}', '{1,-2}');
