CREATE PROCEDURE snowflake_take_segment(
  IN worker_id BIGINT, IN size BIGINT, OUT start_seq BIGINT, OUT unix_ms BIGINT)
  MODIFIES SQL DATA
  COMMENT 'idmill: up to 4096 Snowflake IDs within one millisecond, in the default layout'
BEGIN
  DECLARE first_id BIGINT;
  CALL idmill_take_snowflake(worker_id, size, TRUE, first_id, start_seq, unix_ms);
END
