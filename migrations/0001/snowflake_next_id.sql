CREATE PROCEDURE snowflake_next_id(IN worker_id BIGINT, OUT id BIGINT)
  MODIFIES SQL DATA
  COMMENT 'idmill: one Snowflake ID'
BEGIN
  DECLARE first_sequence, unix_ms BIGINT;
  CALL idmill_take_snowflake(worker_id, 1, FALSE, id, first_sequence, unix_ms);
END
