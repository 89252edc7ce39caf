UPDATE c SET p_id = 0 WHERE id IN (-3, 0);
