ALTER TABLE id_jobs
  DROP CONSTRAINT id_jobs_kind_is_allocate_backfill_or_rekey,
  COMMENT = 'idmill: the queue; after the INSERT, change only command, priority and run_at (version 4)',
  LOCK = NONE
