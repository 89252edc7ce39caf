UPDATE p SET v = 77 WHERE id = 1;
