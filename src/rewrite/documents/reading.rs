//! What a column's rewrites make of its documents: the IDs in them, and what is no ID. Pure.

use std::collections::BTreeSet;

use super::locate::{self, Kind, Spot};
use crate::{
    db::Text,
    error::{Code, Failure},
    rewrite::{
        map::orphans::{self, SHOWN},
        plan::{Form, Map, Member, Plan, Rewrite},
    },
    table::Family,
};

/// IDs to a statement.
pub const BATCH: usize = 500;

pub struct Reading<'a> {
    plan: &'a Plan,
    member: &'a Member,
    pub rewrites: &'a [&'a Rewrite],
    /// For each rewrite, the old IDs that it has found.
    pub ids: Vec<BTreeSet<String>>,
    /// For each rewrite, some values that it can neither translate nor keep.
    unreadable: Vec<BTreeSet<Vec<u8>>>,
    /// An ID that two rewrites would each translate in their own way.
    disputed: Option<String>,
}

/// An ID in a document, and the position of the rewrite that has found it.
pub type Found = (usize, Spot);

impl<'a> Reading<'a> {
    pub fn new(plan: &'a Plan, member: &'a Member, rewrites: &'a [&'a Rewrite]) -> Self {
        Self {
            plan,
            member,
            rewrites,
            ids: vec![BTreeSet::new(); rewrites.len()],
            unreadable: vec![BTreeSet::new(); rewrites.len()],
            disputed: None,
        }
    }

    /// Returns the document's IDs in order. `uses` has a `1` for each rewrite that looks into it.
    pub fn add(&mut self, uses: &[u8], document: &[u8]) -> Vec<Found> {
        let (text, mut found) = (locate::as_text(document), Vec::<Found>::new());
        for ((position, rewrite), is_used) in self.rewrites.iter().enumerate().zip(uses) {
            if *is_used != b'1' {
                continue;
            }
            let spots = match &rewrite.form {
                Form::List { separator } => locate::in_list(&text, separator),
                Form::Json { path } => locate::in_json(&text, path),
                Form::Pattern { pattern, separator } => {
                    locate::by_pattern(&text, pattern, separator.as_deref())
                }
                Form::Integer | Form::Text => Vec::new(),
            };
            for spot in spots {
                if rewrite.keep.contains(&spot.text) {
                    continue;
                }
                if is_id(&self.plan.maps[rewrite.map], &spot) {
                    self.ids[position].insert(spot.text.clone());
                    found.push((position, spot));
                } else {
                    self.cannot_read(position, spot.text.as_bytes());
                }
            }
        }
        found.sort_by_key(|(_, spot)| spot.span.start);
        let rewrites = self.rewrites;
        found.dedup_by(|(own, spot), (other, earlier)| {
            let is_shared = spot.span.start < earlier.span.end;
            if is_shared
                && (spot.span != earlier.span || rewrites[*own].map != rewrites[*other].map)
            {
                self.disputed.get_or_insert_with(|| spot.text.clone());
            }
            is_shared
        });
        found
    }

    fn cannot_read(&mut self, position: usize, value: &[u8]) {
        let examples = &mut self.unreadable[position];
        if !self.plan.maps[self.rewrites[position].map].keeps_other_texts()
            && examples.len() <= SHOWN
        {
            examples.insert(value.iter().copied().take(100).collect());
        }
    }

    /// The failures due for what could not be read.
    pub fn failures(&self) -> impl Iterator<Item = Failure> {
        let each = self.rewrites.iter().zip(&self.unreadable);
        let unreadable = each.filter_map(|(rewrite, values)| {
            orphans::refuse_unreadable(self.plan, self.member, rewrite, values)
        });
        let disputed = (self.disputed.iter().zip(self.rewrites)).map(|(id, rewrite)| {
            Code::InvalidRequest.because(format!(
                "two references both reach {id:.100?} in {}, and disagree about it; make their \
                 patterns narrower",
                self.member.name.column_label(&rewrite.column.name)
            ))
        });
        unreadable.chain(disputed)
    }
}

/// An integer is spelled as a program writes it, so that it has one spelling.
fn is_id(map: &Map, spot: &Spot) -> bool {
    let is_held = |id: i128| -> bool { id.to_string() == spot.text && map.old_ids().contains(&id) };
    spot.kind != Kind::Other
        && (map.key.column.family() != Family::Integer || spot.text.parse().is_ok_and(is_held))
}

/// The SQL for IDs that a [`Reading`] has found.
pub fn literals(map: &Map, ids: &[String]) -> Vec<String> {
    let constant = |id: &String| -> String { map.key.column.constant_sql(id) };
    ids.iter().map(constant).collect()
}

/// One of them as the server shows a key.
pub fn shown(map: &Map, id: &str) -> String {
    match map.key.column.family() {
        Family::Integer => id.to_owned(),
        _ => Text(&id.chars().take(100).collect::<String>()).to_string(),
    }
}
