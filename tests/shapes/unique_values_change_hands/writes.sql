-- More rows than one batch of replay, so the two ends of a swap fall into different batches.
START TRANSACTION;
UPDATE p SET email = CONCAT('x', email) ORDER BY id;
UPDATE p SET email = CONCAT('e', 1599 - id);
COMMIT;
