-- In New York rows 6 to 11 have the same local times as rows 12 to 17.
SET explicit_defaults_for_timestamp = ON;
UPDATE c SET v = -v WHERE v IN (6, 13);
DELETE FROM c WHERE v IN (8, 15);
