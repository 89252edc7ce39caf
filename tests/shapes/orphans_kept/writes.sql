-- A parent arrives for one kept value, and a new orphan appears.
INSERT INTO p VALUES (32, 0);
INSERT INTO c VALUES (100, 4000);
