CREATE TABLE IF NOT EXISTS t_snowflake_state (
  worker_id BIGINT NOT NULL PRIMARY KEY,
  last_millis BIGINT NOT NULL DEFAULT 0,
  `sequence` BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB COMMENT = 'idmill: the last Snowflake ID of each worker'
