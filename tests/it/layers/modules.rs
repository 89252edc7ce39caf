//! Reads a crate's modules, and follows a path to the item that it names.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree, Visibility};

/// A path's segments. That of a module starts below `crate`.
pub type Path = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub file: String,
    /// Its imports, and every path in its code.
    pub mentions: Vec<Path>,
    /// The types that it gives inherent methods.
    pub impls: Vec<Path>,
    items: BTreeSet<String>,
    /// What `use` brings in, wherever in the module it stands. A glob is named `*`.
    aliases: Vec<(String, Path)>,
    children: Vec<(String, Option<Vec<Item>>)>,
}

pub struct Crate(pub BTreeMap<Path, Module>);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Definition {
    pub file: String,
    pub name: String,
}

/// Bounds the search, since aliases and globs can lead to each other.
const HOPS: u8 = 12;

impl Crate {
    /// `read` gives the text of a file below `src`.
    pub fn read(read: impl Fn(&str) -> Option<String>) -> Self {
        let open = |names: &[String]| -> (String, Vec<Item>) {
            let found = names.iter().find_map(|name| Some((name, read(name)?)));
            let (name, text) = found.unwrap_or_else(|| panic!("none of {names:?} exists"));
            (name.clone(), syn::parse_file(&text).expect(name).items)
        };
        let mut modules = BTreeMap::new();
        let mut queue = vec![(Path::new(), open(&["main.rs".into()]))];
        while let Some((path, (file, items))) = queue.pop() {
            let mut module = Module {
                file,
                ..Module::default()
            };
            module.items.extend(items.iter().filter_map(name_of));
            items.iter().for_each(|item| module.visit_item(item));
            for (name, inline) in module.children.drain(..) {
                let child = [&path[..], &[name]].concat();
                let stem = child.join("/");
                let source = match inline {
                    Some(items) => (module.file.clone(), items),
                    None => open(&[format!("{stem}.rs"), format!("{stem}/mod.rs")]),
                };
                queue.push((child, source));
            }
            modules.insert(path, module);
        }
        Self(modules)
    }

    /// `None` for a module, a local name or an item of another crate.
    pub fn definition(&self, from: &[String], path: &[String]) -> Option<Definition> {
        self.item(from, path, HOPS)
    }

    fn item(&self, from: &[String], path: &[String], hops: u8) -> Option<Definition> {
        let ((name, rest), hops) = (path.split_first()?, hops.checked_sub(1)?);
        if !rest.is_empty()
            && let Some(module) = self.module(from, name, hops)
        {
            return self.item(&module, rest, hops);
        }
        let module = self.0.get(from)?;
        if module.items.contains(name) {
            let (file, name) = (module.file.clone(), name.clone());
            return Some(Definition { file, name });
        }
        let mut targets = module.targets(name);
        targets.find_map(|target| self.item(from, &target, hops))
    }

    fn module(&self, from: &[String], name: &str, hops: u8) -> Option<Path> {
        let (child, hops) = ([from, &[name.into()]].concat(), hops.checked_sub(1)?);
        match name {
            "crate" => Some(Path::new()),
            "self" => Some(from.to_vec()),
            "super" => Some(from.split_last()?.1.to_vec()),
            _ if self.0.contains_key(&child) => Some(child),
            _ => self.0.get(from)?.targets(name).find_map(|target| {
                (target.iter()).try_fold(from.to_vec(), |at, name| self.module(&at, name, hops))
            }),
        }
    }
}

impl Module {
    /// The paths that `name` may stand for.
    fn targets(&self, name: &str) -> impl Iterator<Item = Path> {
        let named = self.aliases.iter().filter(move |(alias, _)| alias == name);
        let globs = self.aliases.iter().filter(|(alias, _)| alias == "*");
        (named.map(|(_, path)| path.clone()))
            .chain(globs.map(move |(_, path)| [&path[..], &[name.into()]].concat()))
    }

    fn add_aliases(&mut self, mut path: Path, tree: &UseTree) {
        let (source, alias) = match tree {
            UseTree::Path(next) => {
                path.push(next.ident.to_string());
                return self.add_aliases(path, &next.tree);
            }
            UseTree::Group(group) => {
                return (group.items.iter()).for_each(|tree| self.add_aliases(path.clone(), tree));
            }
            UseTree::Glob(_) => return self.aliases.push(("*".into(), path)),
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(name) => (&name.ident, Some(name.rename.to_string())),
        };
        path.extend((source != "self").then(|| source.to_string()));
        let alias = alias.or(path.last().cloned()).unwrap();
        self.aliases.push((alias, path));
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            _ if is_for_tests(attributes(item)) => {}
            Item::Mod(child) => {
                let inline = child.content.clone().map(|(_, items)| items);
                self.children.push((child.ident.to_string(), inline));
            }
            Item::Use(import) => {
                let known = self.aliases.len();
                self.add_aliases(Path::new(), &import.tree);
                if matches!(import.vis, Visibility::Inherited) {
                    let paths = self.aliases[known..].iter().map(|(_, path)| path.clone());
                    self.mentions.extend(paths);
                }
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_item_impl(&mut self, block: &syn::ItemImpl) {
        if let (None, syn::Type::Path(own)) = (&block.trait_, &*block.self_ty) {
            self.impls.push(segments(&own.path));
        }
        visit::visit_item_impl(self, block);
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.mentions.push(segments(path));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.mentions.extend(paths_in(call.tokens.clone()));
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.mentions.extend(paths_in(list.tokens.clone()));
    }
}

/// The arguments of a macro or an attribute have no grammar, so each `a::b` counts as a path.
fn paths_in(tokens: TokenStream) -> Vec<Path> {
    let (mut paths, mut punctuation) = (Vec::<Path>::new(), String::new());
    for token in tokens {
        match (token, paths.last_mut()) {
            (TokenTree::Punct(mark), _) => {
                punctuation.push(mark.as_char());
                continue;
            }
            (TokenTree::Ident(name), Some(path)) if punctuation == "::" => {
                path.push(name.to_string());
            }
            (TokenTree::Ident(name), _) if punctuation != "." => paths.push(vec![name.to_string()]),
            (TokenTree::Group(group), _) => paths.extend(paths_in(group.stream())),
            _ => {}
        }
        punctuation.clear();
    }
    paths
}

fn segments(path: &syn::Path) -> Path {
    Path::from_iter(path.segments.iter().map(|part| part.ident.to_string()))
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut lists = attributes
        .iter()
        .filter_map(|it| it.meta.require_list().ok());
    lists.any(|list| list.path.is_ident("cfg") && list.tokens.to_string() == "test")
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Impl(it) => &it.attrs,
        Item::Mod(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        _ => declaration(item).map_or(&[], |(_, attributes)| attributes),
    }
}

fn name_of(item: &Item) -> Option<String> {
    declaration(item).map(|(name, _)| name.to_string())
}

fn declaration(item: &Item) -> Option<(&syn::Ident, &[Attribute])> {
    Some(match item {
        Item::Const(it) => (&it.ident, &it.attrs),
        Item::Enum(it) => (&it.ident, &it.attrs),
        Item::Fn(it) => (&it.sig.ident, &it.attrs),
        Item::Macro(it) => (it.ident.as_ref()?, &it.attrs),
        Item::Static(it) => (&it.ident, &it.attrs),
        Item::Struct(it) => (&it.ident, &it.attrs),
        Item::Trait(it) => (&it.ident, &it.attrs),
        Item::Type(it) => (&it.ident, &it.attrs),
        _ => return None,
    })
}
