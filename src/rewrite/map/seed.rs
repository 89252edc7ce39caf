//! Checks a map's seed, and copies it. The job then depends on it no more.

use crate::{
    db::Conn,
    error::{Code, Failure, Result, number},
    generator::Generator,
    queue::cursor,
    rewrite::{
        capture::Feed,
        plan::{Map, Plan, Seed},
        sql::seed::Entries,
    },
    table::Walk,
    work::{Work, pacing},
};

const CURSOR: &str = "seed";

fn refusal(seed: &Seed, what: &str) -> Failure {
    Code::InvalidRequest.because(format!("the map {} {what}", seed.table.label()))
}

/// The failures due for what is wrong with it, and with its new IDs among the tables' values.
pub async fn check(
    conn: &mut Conn,
    plan: &Plan,
    map: &Map,
    generator: Option<&Generator>,
) -> Result<Vec<Failure>> {
    let Some(seed) = map.seed() else {
        return Ok(Vec::new());
    };
    let (entries, mut failures) = (Entries::new(map, seed), Vec::new());
    for (select, start, end) in own_faults(plan, map, &entries) {
        let found: Option<String> = conn.first(&select).await?;
        failures.extend(found.map(|value| refusal(seed, &format!("{start} {value}{end}"))));
    }
    // Another NULL or a repeat would only blur what follows.
    if !failures.is_empty() || map.is_partial() {
        return Ok(failures);
    }
    if let Some(generator) = generator {
        failures.extend(find_issuable(conn, seed, &entries, generator).await?);
    }
    for (select, place) in clashes(plan, map, &entries) {
        if let Some(id) = conn.first::<String>(&select).await? {
            let cure = match map.newer() {
                Some(_) => {
                    "it is an ID from before the rekey, so mend that column with `idmill remap` first"
                }
                None => "give that entry another new_id",
            };
            let what = format!("would give a row {id}, which {place}; {cure}");
            failures.push(refusal(seed, &what));
        }
    }
    Ok(failures)
}

/// Each statement, and the words before and after what it finds.
fn own_faults(
    plan: &Plan,
    map: &Map,
    entries: &Entries<'_>,
) -> Vec<(String, &'static str, &'static str)> {
    let mut faults = Vec::new();
    if map.newer().is_none() {
        faults.extend([
            (
                entries.find_null(),
                "has a NULL in",
                "; delete those entries",
            ),
            (
                entries.find_repeated_old(),
                "has the old_id",
                " more than once; it must be unique both ways",
            ),
            (
                entries.find_repeated_new(),
                "has the new_id",
                " more than once; it must be unique both ways",
            ),
            (
                entries.find_out_of_range(),
                "has the new_id",
                ", which the new columns cannot hold",
            ),
        ]);
    }
    if map.keeps_orphans() {
        let why = " to itself, which could not be told from a kept orphan; leave orphans out, or use below";
        faults.push((entries.find_unchanged(), "maps", why));
    }
    if map.has_integers_on_both_sides() && (map.is_partial() || plan.names.stale.is_some()) {
        let why = match map.is_partial() {
            true => {
                " both as an old ID and as a new one, so a remap could not tell which a value is"
            }
            false => {
                " both as an old ID and as a new one, so the translation of new_rows could not tell which a value is"
            }
        };
        faults.push((entries.find_ambiguous(), "has", why));
    }
    faults
}

/// Each statement, and what holds the new ID that it finds.
fn clashes(plan: &Plan, map: &Map, entries: &Entries<'_>) -> Vec<(String, String)> {
    let mut clashes = Vec::new();
    for member in plan.members.iter().filter(|_| map.gives_integers()) {
        for rewrite in member.rewrites.iter().filter(|own| own.map == map.id) {
            let label = member.name.column_label(&rewrite.column.name);
            let kept = Vec::from_iter(rewrite.keep.iter().filter_map(|value| value.parse().ok()));
            if !kept.is_empty() && map.newer().is_none() {
                clashes.push((entries.find_among(&kept), format!("means none in {label}")));
            }
            if rewrite.form.is_document() || !map.has_integers_on_both_sides() {
                continue;
            }
            if map.below.is_some() || map.keeps_orphans() {
                let select = entries.find_held(plan, (member, rewrite), true);
                clashes.push((select, format!("is to stay as it is in {label}")));
            }
            let is_key = map.key.member == Some(member.id) && map.key.column == rewrite.column;
            if is_key && rewrite.translates_stale {
                let select = entries.find_held(plan, (member, rewrite), false);
                clashes.push((select, format!("a client may hold as an old ID of {label}")));
            }
        }
    }
    clashes
}

async fn find_issuable(
    conn: &mut Conn,
    seed: &Seed,
    entries: &Entries<'_>,
    generator: &Generator,
) -> Result<Option<Failure>> {
    let largest: Option<i128> = conn.one(&entries.largest_new(generator.max_id())).await?;
    let next = generator.frontier(conn).await?;
    Ok(largest.filter(|largest| *largest >= next).map(|id| {
        let name = &generator.name;
        let what = format!(
            "has the new_id {id}, which generator {name} has yet to issue; use another generator, or \
             run `idmill generator advance {name} --past {id}`"
        );
        refusal(seed, &what)
    }))
}

/// Each chunk commits with the position after it.
pub(super) async fn copy(
    work: &Work<'_>,
    conn: &mut Conn,
    plan: &Plan,
    (map, seed): (&Map, &Seed),
    feed: &Feed<'_>,
) -> Result<u64> {
    let (entries, name) = (Entries::new(map, seed), map.cursor(CURSOR));
    let (mut rest, mut done): (Option<Walk>, u64) = match cursor::get(conn, plan.job, &name).await?
    {
        Some(position) => position,
        None => (Walk::whole(conn, &seed.table, &seed.key).await?, 0),
    };
    let mut sizer = pacing::sizer(work);
    while let Some(walk) = &rest {
        feed.keep_up(conn).await?;
        work.progress
            .set(Some((done, seed.estimated_rows.max(done))));
        let step = async |conn: &mut Conn, rows: u64| -> Result<Option<(Option<Walk>, u64)>> {
            let chunk = walk.next(conn, &seed.table, &seed.key, rows).await?;
            let copied = conn
                .exec(&format!("START TRANSACTION; {}", entries.copy(&chunk)))
                .await?;
            let position = (chunk.rest, done + copied);
            let put = cursor::put_sql(plan.job, &name, &position);
            conn.exec(&format!("{put}; COMMIT"))
                .await
                .map(|_| Some(position))
        };
        (rest, done) = match pacing::chunk(work, conn, &mut sizer, step).await {
            Err(error)
                if matches!(
                    error.number(),
                    Some(number::DUPLICATE_KEY | number::NO_SUCH_TABLE)
                ) =>
            {
                return Err(
                    refusal(seed, &format!("has changed since it was checked: {error}")).into(),
                );
            }
            position => position?,
        };
    }
    Ok(done)
}
