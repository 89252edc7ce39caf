//! The inspect phase: refusals that need the data and not just the catalogue.

use typed_index_collections::TiVec;

use crate::{
    db::Conn,
    error::{Failure, Result},
    generator::Generator,
    rewrite::{
        documents,
        map::{
            clash, fit, origin,
            orphans::{self, Found},
            seed,
        },
        plan::{MapId, Member, Plan, Rewrite},
    },
    work::{Objections, Report, Work},
};

pub async fn inspect(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    let (mut generators, mut failures) = (TiVec::<MapId, Option<Generator>>::new(), Vec::new());
    for map in &plan.maps {
        let generator = origin::generator(conn, map).await?;
        failures.extend(seed::check(conn, plan, map, generator.as_ref()).await?);
        generators.push(generator);
    }
    conclude(std::mem::take(&mut failures))?;
    for member in &plan.members {
        for rewrite in &member.rewrites {
            work.go_on()?;
            let generator = generators[rewrite.map].as_ref();
            if !rewrite.form.is_document() {
                failures.extend(check_column(conn, plan, generator, member, rewrite).await?);
            }
            if let Some(generator) = generator.filter(|_| !rewrite.keep.is_empty()) {
                let kept = rewrite.keep.iter().filter_map(|value| value.parse().ok());
                failures.extend(clash::find_among(conn, generator, kept).await?);
            }
        }
        for rewrites in &member.documents() {
            let found = documents::inspect(work, conn, plan, member, rewrites).await?;
            failures.extend(found.failures);
            for (map, generator) in generators.iter_enumerated() {
                let Some(generator) = generator else { continue };
                let kept = found.kept.iter().filter(|(rewrite, _)| rewrite.map == map);
                failures.extend(clash::find_among(conn, generator, kept.map(|kept| kept.1)).await?);
            }
        }
    }
    failures.extend(clash::find_kept_parent(conn, plan).await?);
    if plan.reverts.is_some() {
        failures.extend(fit::check(conn, plan).await?);
    }
    conclude(failures)?;
    for (map, generator) in plan.maps.iter().zip(&generators) {
        if let Some(generator) = generator {
            let floor = generator.frontier(conn).await?;
            origin::note_floor(conn, plan, map, floor).await?;
        }
    }
    Ok(())
}

fn conclude(failures: Vec<Failure>) -> Result<()> {
    let mut objections = Objections::default();
    for failure in failures {
        objections.add(failure.code, failure.message);
    }
    objections.conclude(&mut Report::default())
}

/// For a column whose whole value is an ID.
async fn check_column(
    conn: &mut Conn,
    plan: &Plan,
    generator: Option<&Generator>,
    member: &Member,
    rewrite: &Rewrite,
) -> Result<Option<Failure>> {
    let map = &plan.maps[rewrite.map];
    if map.key.member != Some(member.id) || map.key.column != rewrite.column {
        match orphans::find(conn, plan, member, rewrite).await? {
            Found::Refused(failure) => return Ok(Some(failure)),
            // Each of its IDs is a key, and those are checked.
            Found::None if map.below.is_none() => return Ok(None),
            Found::None | Found::Kept => {}
        }
    }
    match generator {
        Some(generator) => clash::find(conn, generator, plan, (member, rewrite)).await,
        None => Ok(None),
    }
}
