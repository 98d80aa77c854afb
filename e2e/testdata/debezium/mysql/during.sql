INSERT INTO items SELECT 3, n, flag, small, huge, ratio, exact, price, name, latin, mood, tags, born, day, span, seen, local, at, body, bytes, doc
  FROM items WHERE id = 2;
UPDATE items SET n = 1, name = NULL WHERE id = 2;
DELETE FROM items WHERE id = 1;
CREATE TEMPORARY TABLE kept AS SELECT * FROM items WHERE id = 3;
TRUNCATE items;
INSERT INTO items SELECT * FROM kept;
INSERT INTO items (id, n, body, bytes) VALUES (4, 0, repeat('x', 9000), repeat('y', 9000));
UPDATE items SET n = 1 WHERE id = 4;
UPDATE items SET id = 5 WHERE id = 4;
INSERT INTO items (id, n) VALUES (10, 0), (11, 0), (12, 0);
UPDATE items SET n = n + 1 WHERE id >= 5;
DELETE FROM items WHERE id = 11;
INSERT INTO items (id, n) VALUES (11, 99);
