//! From version 1 to 2. It works on JSON alone, so no later change to the plan's types can reach it.
//!
//! Version 1 had one key, one map and BIGINT columns. It did not record the application's time zone,
//! which stays `null` here until `runner/upgrade.rs` has asked the server.

use serde::{Deserialize, de::Error as _};
use serde_json::{Error, Map, Result, Value, json};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Plan {
    Backfill(Value),
    Rekey(Box<Rekey>),
}

#[derive(Deserialize)]
struct Rekey {
    job: Value,
    spec: Spec,
    generator: Value,
    names: Names,
    /// A column of the first member.
    key: Value,
    /// Only if that is not its row key.
    second_key: Option<SecondKey>,
    members: Vec<Member>,
    links: Vec<Link>,
    slots: Vec<Value>,
    foreign_keys: Value,
    fingerprints: Value,
    #[serde(default)]
    stated_defaults: Vec<Value>,
    report: Value,
    conventions: Option<Value>,
}

#[derive(Deserialize)]
struct Spec {
    orphans: Value,
    dry_run: bool,
    map_only: bool,
    cutover: Value,
}

#[derive(Deserialize)]
struct Names {
    map: Value,
    #[serde(flatten)]
    unchanged: Map<String, Value>,
}

#[derive(Deserialize)]
struct SecondKey {
    key: Value,
    slot: usize,
}

#[derive(Deserialize)]
struct Member {
    number: usize,
    key: Value,
    key_slots: Vec<usize>,
    mapped: Vec<Value>,
    #[serde(default)]
    lookups: Vec<Value>,
    #[serde(default)]
    fits: Vec<Value>,
    #[serde(flatten)]
    unchanged: Map<String, Value>,
}

#[derive(Deserialize)]
struct Link {
    number: usize,
    rewrites: Value,
    #[serde(flatten)]
    unchanged: Map<String, Value>,
}

pub fn convert(plan: Value) -> Result<Value> {
    Ok(match Plan::deserialize(plan)? {
        Plan::Backfill(plan) => json!({ "backfill": plan }),
        Plan::Rekey(plan) => json!({ "rewrite": rekey(*plan)? }),
    })
}

fn rekey(plan: Rekey) -> Result<Value> {
    let row_key =
        (plan.members.first()).and_then(|root| Some((&root.key, root.key_slots.first()?)));
    let second_key = plan
        .second_key
        .as_ref()
        .map(|second| (&second.key, &second.slot));
    let (index, slot) = second_key
        .or(row_key)
        .ok_or_else(|| Error::custom("it has no key"))?;
    let map = json!({
        "id": 0,
        "table": plan.names.map,
        "origin": { "generated": { "generator": plan.generator } },
        "key": { "member": 0, "column": plan.key, "index": index, "slot": slot },
        "orphans": plan.spec.orphans,
    });
    let mode = match (plan.spec.dry_run, plan.spec.map_only) {
        (true, _) => "dry_run",
        (false, true) => "map_only",
        (false, false) => "live",
    };
    Ok(json!({
        "job": plan.job,
        "mode": mode,
        "capture": "triggers",
        "cutover": plan.spec.cutover,
        "names": plan.names.unchanged,
        "maps": [map],
        "members": Vec::from_iter(plan.members.into_iter().map(member)),
        "links": Vec::from_iter(plan.links.into_iter().map(link)),
        "slots": Vec::from_iter(plan.slots.iter().map(|slot| json!({ "column_type": slot }))),
        "foreign_keys": plan.foreign_keys,
        "fingerprints": plan.fingerprints,
        "stated_defaults": plan.stated_defaults,
        "report": plan.report,
        "conventions": plan.conventions,
    }))
}

fn member(old: Member) -> Value {
    let rewrite = |column: &Value| -> Value {
        json!({ "column": column, "map": 0, "rows": "all", "form": "integer", "new_type": "BIGINT" })
    };
    let mut new = Value::Object(old.unchanged);
    new["id"] = json!(old.number);
    new["key"] = old.key;
    new["key_slots"] = json!(old.key_slots);
    new["rewrites"] = old.mapped.iter().map(rewrite).collect();
    new["lookups"] = json!(old.lookups);
    new["fits"] = json!(old.fits);
    new
}

fn link(old: Link) -> Value {
    let mut new = Value::Object(old.unchanged);
    new["id"] = json!(old.number);
    new["changes"] = old.rewrites;
    new
}
