//! The flags of the commands that rewrite live tables. Each adds a field to the job's spec.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::spec_file;
use crate::{
    db::TableName,
    error::{Error, Result},
    jobs::Reference,
};

#[derive(clap::Args)]
#[group(id = "spec_flags")]
pub struct Flags {
    /// A spec in JSON, or - for standard input; flags add to it
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// A column that refers to the key without a foreign key, or a reference as in the spec, such as
    /// '{"column": "shop.note.subject_id", "where": {"subject_type": "order"}}'; may be repeated
    #[arg(long = "reference", visible_alias = "references", value_name = "SCHEMA.TABLE.COLUMN", value_parser = reference)]
    references: Vec<Value>,
    /// Have reads fail too at the cut-over, for at least this long, so that no shorter request uses an old ID
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..=60_000))]
    blackout_ms: Option<u32>,
    /// Only check and print the plan
    #[arg(long)]
    dry_run: bool,
    /// Stop in `ready` until `idmill job cutover`, or swap as soon as possible [default: manual]
    #[arg(long, value_parser = ["manual", "auto"])]
    cutover: Option<String>,
}

fn reference(text: &str) -> Result<Value, String> {
    let value = match text.trim_start().starts_with('{') && text.trim_end().ends_with('}') {
        true => serde_json::from_str(text).map_err(|error| format!("it is not JSON: {error}"))?,
        false => json!(text),
    };
    serde_path_to_error::deserialize::<_, Reference>(&value).map_err(|error| error.to_string())?;
    Ok(value)
}

impl Flags {
    /// The file's spec, or else `plain`, with these flags and the command's own `fields`. Those that are
    /// null are left out. `table` is one that the command line names.
    pub fn spec<Spec: DeserializeOwned>(
        &self,
        table: Option<&TableName>,
        plain: Value,
        fields: &[(&str, Value)],
    ) -> Result<Value> {
        let mut spec = match &self.spec {
            Some(file) => spec_file::read::<Spec>(file, table)?,
            None => plain,
        };
        if !self.references.is_empty() {
            let listed = spec["references"].as_array().into_iter().flatten();
            spec["references"] = listed.chain(&self.references).cloned().collect();
        }
        let common = [
            ("blackout_ms", json!(self.blackout_ms)),
            ("dry_run", json!(self.dry_run.then_some(true))),
            ("cutover", json!(self.cutover)),
        ];
        for (field, value) in (fields.iter().chain(&common)).filter(|(_, value)| !value.is_null()) {
            spec[*field] = value.clone();
        }
        serde_path_to_error::deserialize::<_, Spec>(&spec)
            .map_err(|error| Error::Usage(format!("the flags do not go with the spec: {error}")))?;
        Ok(spec)
    }
}
