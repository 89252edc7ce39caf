SELECT COUNT(*) = 4 FROM c WHERE p_id IN (0, 31, 33, 4000);
SELECT COUNT(*) = 2 FROM tag JOIN p ON p.id = tag.p_id;
