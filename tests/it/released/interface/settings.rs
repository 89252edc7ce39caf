//! Settings and their defaults. The binary does not print those, but a unit test holds it to its
//! sample file.

use config::{Config, File};
use serde_json::Value;

use super::{Facts, installed};
use crate::{released::program::Program, support::Flavour};

/// The binary must accept each setting, from the file and from its variable.
pub fn observe(program: &Program, flavour: Flavour) -> Facts {
    let db = installed(program, flavour);
    let sample = program.source.join("config/idmill.toml");
    let file = Config::builder().add_source(File::from(&*sample));
    let sections: Value = file.build().unwrap().try_deserialize().unwrap();
    let mut list = program.command("job list --config").arg(&sample);
    let mut facts = Facts::new();
    for (section, settings) in sections.as_object().unwrap() {
        for (name, default) in settings.as_object().unwrap() {
            let key = format!("{section}.{name}");
            facts.insert(format!("{key} = {default}"));
            list = list.set(&key, default.to_string().trim_matches(['"', '[', ']']));
        }
    }
    list.url(&db.url()).succeeds();
    facts
}
