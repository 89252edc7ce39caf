SET sql_mode = '';
-- Row 11 is at 01:20 in summer time, and row 14 at 01:20 in winter time.
UPDATE p JOIN instants ON n = 14 SET p.at = instants.at WHERE id = 11;
UPDATE p JOIN instants ON n = 1 SET p.at = instants.at WHERE id = 30;
UPDATE c SET v = -v WHERE v IN (1, 11, 15);
DELETE FROM p WHERE id = 13;
UPDATE c JOIN instants ON instants.n = 13 SET c.at = instants.at WHERE v = 10;
