UPDATE c SET y = y + 5 WHERE id < 9;
