//! `idmill generator list`

use serde_json::{Value, json};

use crate::{
    cli::{App, output},
    error::Result,
    generator::{Generator, Kind, registry},
};

pub async fn run(app: &App) -> Result<()> {
    let mut conn = app.connect_for_reading().await?;
    let found = registry::list(&mut conn).await?;
    conn.close().await;
    let mut generators = Vec::new();
    for entry in found.into_values() {
        match entry {
            Ok(generator) => generators.push(generator),
            Err(failure) => output::note(format_args!("warning: {failure}")),
        }
    }
    if app.json {
        return output::json(&Vec::from_iter(generators.iter().map(to_json)));
    }
    let row = |generator: &Generator| -> [String; 3] {
        let kind = &generator.kind;
        [
            generator.name.to_string(),
            kind.as_str().into(),
            kind.to_string(),
        ]
    };
    output::table(
        ["NAME", "KIND", "DEFINITION"],
        generators.iter().map(row).collect(),
    )
}

pub fn to_json(generator: &Generator) -> Value {
    let mut value = json!({ "name": generator.name.as_str(), "kind": generator.kind.as_str() });
    match &generator.kind {
        Kind::Snowflake { layout, worker } => {
            let (time, workers, sequence) = layout.bits();
            value["worker_id"] = worker.0.into();
            value["epoch_ms"] = layout.epoch_ms().into();
            value["time_bits"] = time.into();
            value["worker_bits"] = workers.into();
            value["sequence_bits"] = sequence.into();
        }
        Kind::Counter { stride } => {
            value["start"] = stride.start().to_string().into();
            value["step"] = stride.step().into();
        }
        Kind::Ticket { table, .. } => value["table"] = table.label().into(),
    }
    value["max"] = generator.max_id().to_string().into();
    value
}
