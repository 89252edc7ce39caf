UPDATE p SET title = 'zebra' WHERE id = 3;
