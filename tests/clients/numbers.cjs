// Prints what mysql2 makes of 1,000 neighbouring IDs, with and without its options for large numbers.
const mysql = require("mysql2/promise");

async function main([uri]) {
  const [support, strings] = [{ supportBigNumbers: true }, { bigNumberStrings: true }];
  for (const options of [{}, strings, support, { ...support, ...strings }]) {
    const connection = await mysql.createConnection({ uri, ...options });
    await connection.query("DELETE FROM item");
    const names = Array.from({ length: 1000 }, (_, n) => [n]);
    const [{ insertId }] = await connection.query("INSERT INTO item (name) VALUES ?", [names]);
    for (const method of ["query", "execute"]) {
      const [rows] = await connection[method](
        "SELECT id, name, CAST(id AS CHAR) AS text, 7 + id - id AS small FROM item ORDER BY name",
      );
      console.log(JSON.stringify({
        options: Object.keys(options).join(),
        distinct: new Set(rows.map((row) => row.id)).size,
        exact: rows.every((row) => String(row.id) === row.text),
        int: rows[0].name,
        small: rows[0].small,
        insertIdIsExact: insertId === rows[0].text,
      }));
    }
    await connection.end();
  }
}

main(process.argv.slice(2));
