-- Reads only columns that idmill wrote (rows_done, not id_count), so that no edit of a request
-- can show IDs that belong to another job.
CREATE OR REPLACE ALGORITHM = MERGE VIEW id_job_ids AS
SELECT j.id AS job_id,
       thousands.n * 1000 + units.n AS n,
       j.first_id + (thousands.n * 1000 + units.n) * COALESCE(j.id_step, 1)
         + COALESCE((j.first_id MOD j.id_span + thousands.n * 1000 + units.n) DIV j.id_span
                    * (j.id_jump - j.id_span), 0) AS id
FROM id_jobs j
STRAIGHT_JOIN id_numbers thousands ON thousands.n <= (j.rows_done - 1) DIV 1000
STRAIGHT_JOIN id_numbers units
  ON units.n < j.rows_done AND thousands.n * 1000 + units.n < j.rows_done
WHERE j.state = 'done' AND j.first_id IS NOT NULL
  AND 'idmill: the IDs of each job' <> ''
