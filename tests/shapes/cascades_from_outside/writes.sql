DELETE FROM region WHERE id = 2;
UPDATE shop SET code = 'new' WHERE code = 's2';
UPDATE tier SET name = 'GOLD' WHERE name = 'gold';
DELETE FROM tier WHERE name = 'tin';
