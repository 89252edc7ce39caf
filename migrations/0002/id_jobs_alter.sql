ALTER TABLE id_jobs
  COMMENT = 'idmill: the queue; after the INSERT, change only command, priority and run_at (version 2)',
  LOCK = NONE
