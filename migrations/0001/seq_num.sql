CREATE TABLE IF NOT EXISTS seq_num (
  n INT NOT NULL PRIMARY KEY
) ENGINE = InnoDB COMMENT = 'idmill: 0 to 4095, for callers that expand a segment'
