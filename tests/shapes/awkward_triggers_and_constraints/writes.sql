UPDATE books SET u = 3 WHERE id = 1;
