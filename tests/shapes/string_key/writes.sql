UPDATE p SET id = 'KEY 1' WHERE id = 'Key 1';
UPDATE p SET id = 'other' WHERE id = 'Key 3';
INSERT INTO p VALUES ('Fresh', 1);
INSERT INTO c VALUES (3, 'fresh');
