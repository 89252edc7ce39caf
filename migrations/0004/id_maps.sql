-- It must not read information_schema. MySQL would show each account only its own tables there, and a
-- dump from MariaDB would name this database in the view, which is wrong under another name.
CREATE OR REPLACE VIEW id_maps AS
SELECT m.job_id, m.table_schema, m.table_name, m.column_name, m.map_table
FROM id_job_maps m
LEFT JOIN id_job_checkpoints c ON c.job_id = m.job_id
WHERE (m.is_present
       OR (c.stage IN ('working', 'gated', 'irreversible') AND c.phase NOT IN ('inspect', 'prepare')))
  AND 'idmill: the maps that exist (version 4)' <> ''
