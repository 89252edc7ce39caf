-- Text columns are one wider than their CHECK allows. A non-strict caller's over-long value is
-- then refused, where it would otherwise be cut down to some other valid value.
CREATE TABLE IF NOT EXISTS id_jobs (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,

  kind VARCHAR(16) NOT NULL DEFAULT 'allocate',
  generator VARCHAR(65) NOT NULL DEFAULT 'snowflake',
  id_count BIGINT NOT NULL DEFAULT 1,
  spec JSON NULL,
  request_key VARBINARY(191) NULL,
  priority TINYINT NOT NULL DEFAULT 5,
  run_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  command VARCHAR(16) NULL,

  state ENUM('pending', 'running', 'paused', 'ready', 'done', 'failed', 'cancelled')
    NOT NULL DEFAULT 'pending',
  first_id BIGINT NULL,
  last_id BIGINT NULL,
  id_step BIGINT NULL,
  -- Only when id_step is NULL: the IDs in a millisecond, and the distance between milliseconds.
  id_span BIGINT NULL,
  id_jump BIGINT NULL,
  rows_done BIGINT NULL,
  rows_total BIGINT NULL,
  report JSON NULL,
  error_code VARCHAR(32) NULL,
  error TEXT NULL,
  attempts INT NOT NULL DEFAULT 0,
  created_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6),
  started_at TIMESTAMP(6) NULL DEFAULT NULL,
  cutover_requested_at TIMESTAMP(6) NULL DEFAULT NULL,
  finished_at TIMESTAMP(6) NULL DEFAULT NULL,

  UNIQUE KEY request_key (request_key),
  -- Serves claims in their order, and pruning too, so that filling a job moves one index entry.
  KEY claim (state, kind, priority, run_at),
  KEY command (command),

  -- The collation ignores accents, so equal lengths are needed to keep them out.
  CONSTRAINT id_jobs_kind_is_allocate_backfill_or_rekey
    CHECK (kind IN ('allocate', 'backfill', 'rekey') AND LENGTH(kind) = CHAR_LENGTH(kind)),
  CONSTRAINT id_jobs_generator_has_at_most_64_characters CHECK (CHAR_LENGTH(generator) <= 64),
  CONSTRAINT id_jobs_request_key_has_at_most_190_bytes CHECK (LENGTH(request_key) <= 190),
  CONSTRAINT id_jobs_priority_is_0_to_9 CHECK (priority BETWEEN 0 AND 9),
  CONSTRAINT id_jobs_run_at_is_between_1970_and_2038 CHECK (YEAR(run_at) > 0),
  CONSTRAINT id_jobs_command_is_pause_resume_cancel_retry_or_cutover
    CHECK (command IN ('pause', 'resume', 'cancel', 'retry', 'cutover')
           AND LENGTH(command) = CHAR_LENGTH(command)),
  -- A non-strict caller's unknown word would be stored as ''.
  CONSTRAINT id_jobs_state_is_a_known_word CHECK (state <> ''),
  CONSTRAINT id_jobs_a_filled_job_stays_done CHECK (first_id IS NULL OR state = 'done')
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC DEFAULT CHARSET = utf8mb4 COLLATE = utf8mb4_general_ci
  COMMENT = 'idmill: the queue'
