//! Each key's map: its table, and where its new IDs come from.

use typed_index_collections::TiVec;

use super::{
    change::{Change, Earlier},
    spec::{MapTable, Spec},
    survey::{Survey, Target},
};
use crate::{
    attach,
    db::{Conn, TableName, migrate},
    error::{Code, Result},
    jobs::{maps, preflight},
    rewrite::plan::{Map, MapId, Newer, Origin, Seed, names},
    table::{Column, Definition, Family, Key, Table},
    work::{Objections, Report, Work},
};

/// The old keys that are read to see whether they are UUIDs.
const SAMPLE: u32 = 1000;

pub type Origins = TiVec<MapId, (TableName, Origin)>;

/// A map that a spec names. It may be one of idmill's own, whatever `tables.allow` says.
pub async fn open_map(
    work: &Work<'_>,
    conn: &mut Conn,
    map: &MapTable,
    report: &mut Report,
) -> Result<Table> {
    let name = map.within(conn.server().home()?);
    let invalid = |why: &str| preflight::invalid(format!("the map {} {why}", name.label()));
    let is_at_home = name.schema == *conn.server().home()?;
    let table = if maps::list(conn).await?.iter().any(|(_, own)| *own == name) {
        Table::read(conn, &name)
            .await?
            .ok_or_else(|| invalid("has been dropped"))?
    } else if is_at_home
        && (names::job_of_map(name.table.as_str()).is_some()
            || maps::is_in_the_making(conn, &name).await?)
    {
        return Err(invalid(
            "has been dropped, or its job has not ended; the view id_maps lists the maps",
        )
        .into());
    } else {
        preflight::open_table(work.context, conn, &name.label(), report).await?
    };
    let [old, new] = ["old_id", "new_id"].map(|name| preflight::find_column(&table, name));
    match (old, new) {
        (Ok(_), Ok(new)) if new.family() == Family::Integer => Ok(table),
        (Ok(_), Ok(new)) => Err(invalid(&format!(
            "has a new_id of {}; make it BIGINT",
            new.column_type
        ))
        .into()),
        _ => Err(invalid("needs the columns old_id and new_id").into()),
    }
}

fn seed(table: &Table) -> Seed {
    Seed {
        table: table.name.clone(),
        key: table.row_key().unwrap_or_else(|_| Key::none()),
        estimated_rows: table.rows,
    }
}

/// None for a widen.
pub async fn choose(
    work: &Work<'_>,
    conn: &mut Conn,
    (spec, change): (&Spec, &Change),
    survey: &Survey,
    (objections, report): (&mut Objections, &mut Report),
) -> Result<Origins> {
    let (home, mut origins) = (conn.server().home()?.clone(), Origins::new());
    for (own, (id, key)) in spec.keys.iter().zip(survey.keys.iter_enumerated()) {
        let mut table = names::map_table(&home, work.id, id);
        if let Some(name) = &own.map_name {
            table.table = name.0.clone();
            let is_repeated = origins.iter().any(|(other, _)| *other == table);
            if let Some(why) = refuse_name(conn, &table, is_repeated).await? {
                let (field, name) = (spec.path(id.into(), "map_name"), table.label());
                objections.add(Code::InvalidRequest, format!("{field}: {name} {why}"));
            }
        }
        let origin = match (change, &own.map) {
            (Change::Widen, _) => continue,
            (Change::Rekey(generator), None) => Origin::Generated {
                generator: generator.name.to_string(),
            },
            (Change::Rekey(generator), Some(map)) => {
                let map = open_map(work, conn, map, report).await?;
                check_supplied(conn, key, &map, objections, report).await?;
                Origin::Supplied {
                    seed: seed(&map),
                    generator: generator.name.to_string(),
                }
            }
            (Change::Remap { map, .. }, _) => Origin::Partial { seed: seed(map) },
            (Change::Revert(earlier), _) => {
                invert(conn, earlier, &earlier.rekey.maps[id], key).await?
            }
        };
        if let Origin::Supplied { seed, .. } | Origin::Partial { seed } = &origin
            && survey.graph.swaps(&seed.table)
        {
            objections.add(Code::InvalidRequest, format!(
                "the map {} would itself be changed; leave it out of references, and drop its foreign key to the key",
                seed.table.label()
            ));
        }
        origins.push((table, origin));
    }
    Ok(origins)
}

async fn refuse_name(
    conn: &mut Conn,
    map: &TableName,
    is_repeated: bool,
) -> Result<Option<&'static str>> {
    let name = map.table.as_str();
    Ok(
        if migrate::is_own_table(name) || names::is_job_table(name) {
            Some("is a name that idmill uses; choose another")
        } else if is_repeated || maps::is_in_the_making(conn, map).await? {
            Some("is the name of another map that is being made; choose another")
        } else if Table::exists(conn, map).await? {
            Some("exists; choose another name, or to use its entries name it in map")
        } else {
            None
        },
    )
}

/// Its entries are checked in `inspect`.
async fn check_supplied(
    conn: &mut Conn,
    key: &Target,
    map: &Table,
    objections: &mut Objections,
    report: &mut Report,
) -> Result<()> {
    let (old, name) = (preflight::find_column(map, "old_id")?, map.name.label());
    let label = key.table.column_label(&key.column.name);
    if old.family() != key.column.family()
        || (old.family() == Family::Quoted && old.data_type != key.column.data_type)
    {
        objections.add(
            Code::InvalidRequest,
            format!(
                "the map {name} has an old_id of {}, and {label} is {}; give it the key's type",
                old.column_type, key.column.column_type
            ),
        );
    } else if old.family() == Family::Integer {
        let overlaps: Option<bool> = (conn.one(&format!(
            "SELECT MIN(new_id) <= MAX(old_id) AND MAX(new_id) >= MIN(old_id) FROM {}",
            map.name
        )))
        .await?;
        report.warnings.extend((overlaps == Some(true)).then(|| format!(
            "The new IDs of {name} lie among its old ones. A client that holds an old ID after the \
             cut-over may reach another row, so stop the application for it."
        )));
    }
    Ok(())
}

/// `map` is one of the rekey's.
async fn invert(conn: &mut Conn, earlier: &Earlier, map: &Map, now: &Target) -> Result<Origin> {
    let gone = || preflight::invalid(format!("the map {} has been dropped", map.table.label()));
    let table = Table::read(conn, &map.table).await?.ok_or_else(gone)?;
    if !has_new_ids(conn, map, now).await? {
        return Err(preflight::invalid(format!(
            "{} does not have the IDs of job {}; it seems to have been restored or made again since",
            now.table.column_label(&now.column.name),
            earlier.rekey.job
        )).into());
    }
    let key = &map.key.column;
    let newer = match key.family() {
        Family::Integer => count_on(conn, earlier, map).await?,
        _ => like_old_texts(conn, &map.table, key).await?,
    };
    Ok(Origin::Inverted {
        seed: seed(&table),
        column: Box::new(key.clone()),
        newer,
    })
}

/// False if the key is not as the rekey left it, or if its last rows have old IDs and no new ones.
async fn has_new_ids(
    conn: &mut Conn,
    map: &Map,
    Target { table, column, .. }: &Target,
) -> Result<bool> {
    if column.data_type != "bigint" || map.key.column.family() != Family::Integer {
        return Ok(column.data_type == "bigint");
    }
    let has = |side: &str| -> String {
        format!(
            "EXISTS (SELECT 1 FROM (SELECT {0} AS id FROM {table} ORDER BY {0} DESC LIMIT {SAMPLE}) few
                     STRAIGHT_JOIN {1} m ON m.{side} = few.id)",
            column.name, map.table
        )
    };
    conn.one(&format!(
        "SELECT {} OR NOT {}",
        has("new_id"),
        has("old_id")
    ))
    .await
}

/// A key that held a generator's IDs before the rekey has no counter to go back to.
async fn count_on(conn: &mut Conn, earlier: &Earlier, map: &Map) -> Result<Newer> {
    let (rekey, is_counter) = (&earlier.rekey, map.key.column.is_auto_increment());
    let swap = rekey
        .parent(map)
        .and_then(|member| member.swap.as_ref())
        .filter(|_| is_counter);
    let was_attached = swap.is_some_and(|swap| attach::source_among(&swap.triggers).is_some());
    if was_attached || map.below.is_some() || maps::has_forerunner(conn, &map.table).await? {
        return Ok(Newer::Same);
    }
    let (largest, rekeyed_from, step, offset): (Option<i128>, Option<i64>, i64, i64) = conn
        .one(&format!(
            "SELECT MAX(old_id), MIN(new_id), @@global.auto_increment_increment, @@global.auto_increment_offset
             FROM {}",
            map.table
        ))
        .await?;
    let mut next = largest.map_or(1, |largest| largest.max(0) + 1);
    if let Some(swap) = swap {
        let at_cut_over = match Table::exists(conn, &swap.kept).await? {
            true => Definition::read(conn, &swap.kept).await?.auto_increment,
            false => None,
        };
        next = next.max(
            at_cut_over
                .max(swap.definition.auto_increment)
                .unwrap_or(1)
                .into(),
        );
    }
    let step = if is_counter { step.max(1) } else { 1 };
    let first = i64::try_from(next + (i128::from(offset) - next).rem_euclid(step.into()));
    Ok(first.map_or(Newer::Same, |first| Newer::Counted {
        first,
        step,
        rekeyed_from: rekeyed_from.unwrap_or(first),
    }))
}

async fn like_old_texts(conn: &mut Conn, map: &TableName, key: &Column) -> Result<Newer> {
    if key.data_type == "uuid" {
        return Ok(Newer::Uuid);
    }
    let (shortest, longest, are_digits): (Option<u64>, Option<u64>, Option<bool>) = conn
        .one(&format!(
            "SELECT MIN(CHAR_LENGTH(old_id)), MAX(CHAR_LENGTH(old_id)),
                    MIN(HEX({}) REGEXP '^(2D|3[0-9]|[46][1-6])+$')
             FROM (SELECT old_id FROM {map} LIMIT {SAMPLE}) few",
            key.bytes_sql("old_id")
        ))
        .await?;
    let length = longest.or(key.length).filter(|_| shortest == longest);
    Ok(match (length, are_digits.unwrap_or(true)) {
        (Some(36), true) => Newer::Uuid,
        (Some(32), true) => Newer::HexUuid,
        (Some(16), _) if key.family() == Family::Binary => Newer::BinaryUuid,
        _ => Newer::Same,
    })
}
