INSERT INTO items SELECT (jsonb_populate_record(items, '{"id": 3}')).* FROM items WHERE id = 2;
UPDATE items SET n = 1, name = NULL, ratio = 'NaN' WHERE id = 2;
DELETE FROM items WHERE id = 1;
CREATE TEMPORARY TABLE kept AS SELECT * FROM items WHERE id = 3;
TRUNCATE items;
INSERT INTO items SELECT * FROM kept;
INSERT INTO items (id, n, body, blob, doc, numbers)
  VALUES (4, 0, repeat('x', 9000), repeat('y', 9000)::bytea, to_jsonb(repeat('z', 9000)), array_fill(7, ARRAY[3000]));
UPDATE items SET n = 1 WHERE id = 4;
UPDATE items SET id = 5 WHERE id = 4;
INSERT INTO items (id, n) SELECT i, 0 FROM generate_series(10, 12) AS i;
UPDATE items SET n = n + 1 WHERE id >= 5;
DELETE FROM items WHERE id = 11;
INSERT INTO items (id, n) VALUES (11, 99);
