UPDATE p SET v = 1;
