SET sql_mode = '';
UPDATE p SET born = '0000-00-00', parts = 0 WHERE id < 5;
UPDATE c SET p_id = 1 WHERE p_id < 9;
