CREATE TABLE IF NOT EXISTS id_migrations (
  version INT NOT NULL PRIMARY KEY,
  applied_at TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6)
) ENGINE = InnoDB COMMENT = 'idmill: the schema versions applied'
