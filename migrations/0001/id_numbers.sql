CREATE TABLE IF NOT EXISTS id_numbers (
  n INT NOT NULL PRIMARY KEY
) ENGINE = InnoDB COMMENT = 'idmill: 0 to 999, for id_job_ids'
