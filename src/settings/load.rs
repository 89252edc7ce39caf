//! Layers the defaults, a file and the environment, blaming each error on its source.

use std::{io::ErrorKind, path::Path};

use config::{Config, ConfigError, Environment, File, FileFormat};
use serde_json::Value;

use super::Settings;
use crate::error::{Error, Result};

const DEFAULT_PATH: &str = "/etc/idmill/idmill.toml";
const PREFIX: &str = "IDMILL_";
const SECTIONS: [&str; 5] = ["DATABASE", "QUEUE", "TABLES", "METRICS", "LOG"];

pub fn load(
    path: Option<&Path>,
    variables: impl IntoIterator<Item = (String, String)>,
) -> Result<Settings> {
    let mut layers = Vec::from_iter(file(path)?);
    for (name, value) in variables {
        layers.extend(variable(name, value)?);
    }
    let mut merged = Config::builder();
    for (origin, layer) in layers {
        interpret(&origin, layer.clone())?;
        merged = merged.add_source(layer);
    }
    let origin = "the settings";
    interpret(origin, merged.build().map_err(|e| unreadable(origin, &e))?)
}

fn file(path: Option<&Path>) -> Result<Option<(String, Config)>> {
    let chosen = path.unwrap_or(Path::new(DEFAULT_PATH));
    let origin = chosen.display().to_string();
    let text = match std::fs::read_to_string(chosen) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound && path.is_none() => return Ok(None),
        Err(error) => return Err(Error::Config(format!("cannot read {origin}: {error}"))),
    };
    let source = File::from_str(text.trim_start_matches('\u{feff}'), FileFormat::Toml);
    let layer = Config::builder().add_source(source).build();
    let layer = layer.map_err(|error| unreadable(&origin, &error))?;
    Ok(Some((origin, layer)))
}

fn variable(name: String, value: String) -> Result<Option<(String, Config)>> {
    let Some(key) = name.strip_prefix(PREFIX) else {
        return Ok(None);
    };
    let origin = format!("the variable {name}");
    if !key.contains("__") {
        return match key.split_once('_') {
            Some((section, rest)) if SECTIONS.contains(&section) => Err(Error::Config(format!(
                "{origin} is not a setting: two underscores follow the section, as in \
                 {PREFIX}{section}__{rest}"
            ))),
            _ => Ok(None),
        };
    }
    let source = Environment::default()
        .separator("__")
        .source(Some([(key.to_owned(), value)].into()));
    let layer = Config::builder().add_source(source).build();
    let layer = layer.map_err(|error| unreadable(&origin, &error))?;
    Ok(Some((origin, layer)))
}

/// Goes through JSON because `config` itself would read `true` as 1 and 1.5 as 2.
fn interpret(origin: &str, layer: Config) -> Result<Settings> {
    let value: Value = layer
        .try_deserialize()
        .map_err(|e| unreadable(origin, &e))?;
    serde_path_to_error::deserialize(value).map_err(|error| {
        let cause = error.inner().to_string();
        // serde repeats a misplaced value, which may be a URL with its password.
        let cause = match cause.rsplit_once(", expected ") {
            Some((found, wanted)) if found.starts_with("invalid ") => format!("expected {wanted}"),
            _ => cause.replacen("unknown field", "unknown setting", 1),
        };
        Error::Config(format!("{} in {origin}: {cause}", error.path()))
    })
}

/// A syntax error without the excerpt of the file, which may hold a password.
fn unreadable(origin: &str, error: &ConfigError) -> Error {
    let text = error.to_string();
    let is_excerpt = |line: &str| -> bool {
        line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ')
            .starts_with('|')
    };
    let kept: Vec<&str> = text
        .lines()
        .filter(|line| !line.is_empty() && !is_excerpt(line))
        .collect();
    Error::Config(format!("cannot read {origin}: {}", kept.join(": ")))
}
