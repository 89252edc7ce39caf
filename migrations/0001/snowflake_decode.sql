CREATE PROCEDURE snowflake_decode(
  IN generator TEXT CHARACTER SET utf8mb4 COLLATE utf8mb4_general_ci, IN id BIGINT)
  READS SQL DATA
  COMMENT 'idmill: the time, worker and sequence of a Snowflake ID'
BEGIN
  DECLARE epoch, time_bits, worker_bits, sequence_bits, millis BIGINT;

  SELECT MAX(g.epoch_ms), MAX(g.time_bits), MAX(g.worker_bits), MAX(g.sequence_bits)
    INTO epoch, time_bits, worker_bits, sequence_bits
    FROM id_generators g WHERE g.name = generator;
  -- Without `idmill migrate` there may be no such row, and the procedures use the defaults.
  IF epoch IS NULL AND generator = 'snowflake' THEN
    SET epoch = 1577808000000, time_bits = 41, worker_bits = 10, sequence_bits = 12;
  END IF;
  IF epoch IS NULL THEN
    CALL idmill_fail(CONCAT('there is no Snowflake generator ', COALESCE(generator, 'NULL')));
  ELSEIF id IS NULL OR id < 0 OR id >> (time_bits + worker_bits + sequence_bits) > 0 THEN
    CALL idmill_fail(CONCAT(COALESCE(id, 'NULL'), ' is not an ID in the layout of ', generator));
  END IF;
  SET millis = epoch + (id >> (worker_bits + sequence_bits));
  SELECT millis AS unix_ms,
         CAST(TIMESTAMPADD(MICROSECOND, millis * 1000, '1970-01-01') AS DATETIME(3)) AS issued_at,
         (id >> sequence_bits) & ((1 << worker_bits) - 1) AS worker_id,
         id & ((1 << sequence_bits) - 1) AS `sequence`;
END
