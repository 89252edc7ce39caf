//! Where a map's new IDs come from.

use crate::{
    db::Conn,
    error::Result,
    generator::Generator,
    rewrite::plan::{Map, Origin},
    work::reserving,
};

/// The generator that gives a key its new ID, as it is defined now.
pub async fn generator(conn: &mut Conn, map: &Map) -> Result<Generator> {
    match &map.origin {
        Origin::Generated { generator } => reserving::generator(conn, generator).await,
    }
}
