CREATE TABLE IF NOT EXISTS id_generators (
  name VARCHAR(64) NOT NULL PRIMARY KEY,
  kind ENUM('snowflake', 'counter', 'ticket') NOT NULL,
  worker_id BIGINT NULL,
  epoch_ms BIGINT NULL,
  time_bits TINYINT UNSIGNED NULL,
  worker_bits TINYINT UNSIGNED NULL,
  sequence_bits TINYINT UNSIGNED NULL,
  start_value BIGINT NULL,
  step BIGINT NULL,
  max_value BIGINT NULL,
  ticket_schema VARCHAR(64) COLLATE utf8mb4_bin NULL,
  ticket_table VARCHAR(64) COLLATE utf8mb4_bin NULL,
  -- Set when the state was seen to go backwards: the highest ID known to have been issued.
  halted_past BIGINT NULL,
  created_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  UNIQUE KEY one_generator_per_worker (worker_id),
  UNIQUE KEY one_generator_per_ticket_table (ticket_schema, ticket_table)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_general_ci
  COMMENT = 'idmill: the named sources of IDs'
