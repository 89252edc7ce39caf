UPDATE p SET id = 99 WHERE id = 1;
UPDATE p SET id = 1 WHERE id = 2;
UPDATE p SET id = 2 WHERE id = 99;
DELETE FROM p WHERE id = 3;
UPDATE address SET n = 7 WHERE p_id = 4 AND n = 0;
