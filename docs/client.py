"""Gets IDs from idmill. Usage: client.py HOST PORT USER DATABASE COUNT [REQUEST_KEY]"""

import os
import sys

import pymysql
from pymysql.constants import ER


def allocate(connection, count, generator="snowflake", request_key=None):
    """Needs autocommit. A repeated request_key returns the same IDs again."""
    with connection.cursor(pymysql.cursors.DictCursor) as cursor:
        try:
            cursor.execute(
                "INSERT INTO id_jobs (generator, id_count, request_key) VALUES (%s, %s, %s)",
                (generator, count, request_key),
            )
            job_id = cursor.lastrowid
        except pymysql.IntegrityError as error:
            if error.args[0] != ER.DUP_ENTRY:
                raise
            cursor.execute("SELECT id FROM id_jobs WHERE request_key = %s", (request_key,))
            job_id = cursor.fetchone()["id"]
        cursor.execute("CALL id_wait(%s, 30)", (job_id,))
        job = cursor.fetchone()
        if job["state"] != "done":
            raise RuntimeError(f"job {job_id} {job['state']}: {job['error']}")
        if job["id_step"] is not None:
            return list(range(job["first_id"], job["last_id"] + 1, job["id_step"]))
        cursor.execute("SELECT id FROM id_job_ids WHERE job_id = %s ORDER BY n", (job_id,))
        return [row["id"] for row in cursor]


if __name__ == "__main__":
    host, port, user, database, count, *key = sys.argv[1:]
    password = os.environ.get("MYSQL_PWD", "")
    with pymysql.connect(
        host=host, port=int(port), user=user, password=password, database=database, autocommit=True
    ) as connection:
        print(*allocate(connection, int(count), request_key=key[0] if key else None), sep="\n")
