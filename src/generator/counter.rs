//! Reservations on a row of `auto_id`.

use super::{Generator, Reservation};
use crate::{
    db::Conn,
    error::{Code, Result},
    ids::Stride,
};

pub async fn read(conn: &mut Conn, generator: &Generator, locking: &str) -> Result<i64> {
    let name = &generator.name;
    let sql = format!(
        "SELECT id FROM auto_id WHERE id_name = {} {locking}",
        name.text()
    );
    let stored: Option<Option<i64>> = conn.first(&sql).await?;
    stored.flatten().ok_or_else(|| {
        let cure = "put it back with the highest value ever issued";
        let message = format!("counter {name} has lost its row in auto_id; {cure}");
        Code::UnusableGenerator.because(message).into()
    })
}

pub async fn reserve(
    conn: &mut Conn,
    generator: &Generator,
    stride: Stride,
    seen: Option<i64>,
    counts: &[u32],
) -> Result<Reservation> {
    let stored = read(conn, generator, "FOR UPDATE").await?;
    generator.halt_if_below(conn, stored, seen).await?;
    let reservation = Reservation::counting(generator, stride, stored, counts);
    if let Some(highest) = reservation.highest() {
        let name = generator.name.text();
        conn.exec(&format!(
            "UPDATE auto_id SET id = {highest} WHERE id_name = {name}"
        ))
        .await?;
    }
    Ok(reservation)
}
