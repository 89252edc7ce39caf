UPDATE p SET id = 500 WHERE id = 5;
-- The rows come back looking the same, without their children.
START TRANSACTION;
REPLACE INTO p VALUES (6, 5);
INSERT INTO profile VALUES (6, 'bio6');
COMMIT;
