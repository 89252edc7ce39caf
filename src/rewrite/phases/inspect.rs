//! The inspect phase: refusals that need the data and not just the catalogue.

use typed_index_collections::TiVec;

use crate::{
    db::Conn,
    error::Result,
    generator::Generator,
    rewrite::{
        map::{
            self, clash,
            orphans::{self, Found},
        },
        plan::{MapId, Plan},
    },
    work::{Objections, Report, Work},
};

pub async fn inspect(work: &Work<'_>, conn: &mut Conn, plan: &Plan) -> Result<()> {
    let mut generators: TiVec<MapId, Generator> = TiVec::new();
    for each in &plan.maps {
        generators.push(map::generator(conn, each).await?);
    }
    let mut objections = Objections::default();
    for member in &plan.members {
        for rewrite in &member.rewrites {
            work.go_on()?;
            let (key, column) = (&plan.maps[rewrite.map].key, &rewrite.column);
            let is_key = key.member == member.id && key.column == *column;
            let orphans = match is_key {
                true => Found::None,
                false => orphans::find(conn, plan, member, rewrite).await?,
            };
            if let Found::Refused(failure) = orphans {
                objections.add(failure.code, failure.message);
            } else if (is_key || matches!(orphans, Found::Kept))
                && let Some(failure) =
                    clash::find(conn, &generators[rewrite.map], member, column).await?
            {
                objections.add(failure.code, failure.message);
            }
        }
    }
    objections.conclude(&mut Report::default())?;
    for (each, generator) in plan.maps.iter().zip(&generators) {
        clash::note_floor(conn, plan, each, generator).await?;
    }
    Ok(())
}
