SET time_zone = '+11:00';
UPDATE p SET f = 16777217, doc = '[2.0]', secret = -1, place = POINT(1, 1) WHERE id < 10;
