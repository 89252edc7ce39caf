UPDATE p SET qty = 50 WHERE id = 1;
INSERT INTO c (id, p_id) VALUES (50, 1);
