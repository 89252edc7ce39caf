//! How far down a value that arrives through one link can be carried by `ON UPDATE CASCADE`.

use super::{Link, LinkId, Plan};
use crate::db::Ident;

/// A link to whose parent the actions of another can bring a value.
#[derive(Clone, PartialEq)]
pub struct Reach {
    pub link: LinkId,
    /// For each of its columns, the position in the other link of the column that it follows, if any.
    pub follows: Vec<Option<usize>>,
}

impl Reach {
    /// All the links below `top`, at any depth, with a column that follows one of its own.
    pub fn below(plan: &Plan, top: &Link) -> Vec<Self> {
        let mut open = vec![Self {
            link: top.id,
            follows: (0..top.key.columns.len()).map(Some).collect(),
        }];
        let mut found = Vec::new();
        while let Some(upper) = open.pop() {
            let Link { key, changes, .. } = &plan.links[upper.link];
            let source = |name: &Ident| -> Option<usize> {
                let mut columns = key.columns.iter().zip(&upper.follows);
                *columns.find(|(own, _)| own.matches(name))?.1
            };
            for &link in changes {
                let referred = &plan.links[link].key.parent_columns;
                let follows: Vec<Option<usize>> = referred.iter().map(source).collect();
                let lower = Self { link, follows };
                if lower.follows.iter().any(Option::is_some) && !found.contains(&lower) {
                    found.push(lower.clone());
                    open.push(lower);
                }
            }
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rewrite::plan::sample;

    #[test]
    fn a_column_is_followed_by_name_until_no_link_refers_to_it() {
        let mut plan = sample::plan();
        let mut below_the_last = |links: [(&str, &str, usize); 3]| -> Vec<String> {
            for (link, (columns, referred, lower)) in plan.links.iter_mut().zip(links) {
                let names = |list: &str| serde_json::from_value(list.split(' ').collect()).unwrap();
                (link.key.columns, link.key.parent_columns) = (names(columns), names(referred));
                link.changes = vec![lower.into()];
            }
            let found = Reach::below(&plan, &plan.links.raw[2]).into_iter();
            found
                .map(|reach| format!("{} {:?}", usize::from(reach.link), reach.follows))
                .collect()
        };
        // The links form a ring, which must not be walked for ever.
        assert_eq!(
            below_the_last([("p q", "x y", 2), ("y z", "B n", 0), ("a b", "q r", 1)]),
            [
                "1 [Some(1), None]",
                "0 [None, Some(1)]",
                "2 [Some(1), None]"
            ]
        );
        assert_eq!(
            below_the_last([("p", "z", 2), ("y z", "b n", 0), ("a b", "q r", 1)]),
            ["1 [Some(1), None]"]
        );
    }
}
