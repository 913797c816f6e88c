//! Puts together all that is said of one name, and notices where it disagrees.

use super::{
    Basis, Bound, Catalog, Definition, Definitions, Fact, Level, Partition, Partitions, Relation,
    Table,
};
use crate::engine::{Engine, Layout};
use crate::source::Place;
use crate::syntax::has_placeholder;
use crate::value::Name;
use std::sync::Arc;

/// Bounds chains of `LIKE` and of sub-partitions, which may be circular.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Resolver<'a> {
    catalog: &'a Catalog,
    family: Option<&'static str>,
    /// What the file being checked has defined so far.
    local: &'a Definitions,
    depth: usize,
}

/// The parts before the last, from the last placeholder on.
fn qualifier(name: &[Name]) -> &[Name] {
    let parts = &name[..name.len() - 1];
    &parts[parts.iter().rposition(|part| has_placeholder(part)).map_or(0, |at| at + 1)..]
}

fn agree(a: &[Name], b: &[Name]) -> bool {
    qualifier(a).iter().rev().zip(qualifier(b).iter().rev()).all(|(a, b)| a == b)
}

fn describe(keys: &[&Name]) -> String {
    match keys {
        [] => "not partitioned".to_owned(),
        _ => format!(
            "partitioned by {}",
            keys.iter().map(|key| key.as_str()).collect::<Vec<_>>().join(", ")
        ),
    }
}

impl<'a> Resolver<'a> {
    pub(super) fn new(
        catalog: &'a Catalog,
        family: Option<&'static str>,
        local: &'a Definitions,
    ) -> Self {
        Self { catalog, family, local, depth: 0 }
    }

    fn fits(&self, definition: &Definition, name: &[Name]) -> bool {
        let is_family = self.family.zip(definition.family).is_none_or(|(own, other)| own == other);
        is_family && agree(&definition.name, name) && !matches!(definition.fact, Fact::Function(_))
    }

    fn local(&self, name: &[Name]) -> Vec<&'a Definition> {
        let all = name.last().and_then(|bare| self.local.get(bare)).into_iter().flatten();
        all.filter(|found| self.fits(found, name)).collect()
    }

    /// What the project says of the one table that fits the name. Nothing, if several do.
    fn shared<'b>(&'b self, name: &'b [Name]) -> Vec<&'b Definition> {
        let all = self.catalog.definitions(&name[name.len() - 1]);
        let mut found: Vec<_> = all.filter(|found| self.fits(found, name)).collect();
        let is_exact =
            |found: &&Definition| qualifier(&found.name).is_empty() == qualifier(name).is_empty();
        let creates = |found: &&Definition| {
            matches!(found.fact, Fact::Table(_) | Fact::View(_) | Fact::Copy(_))
        };
        let has_exact = found.iter().any(|found| creates(found) && is_exact(found));
        let longest =
            found.iter().map(|found| &found.name).max_by_key(|name| qualifier(name).len());
        let is_one_table =
            longest.is_none_or(|longest| found.iter().all(|found| agree(&found.name, longest)));
        if has_exact {
            found.retain(|found| is_exact(found) || is_one_table && !creates(found));
        } else if !is_one_table {
            found.clear();
        }
        found
    }

    pub(super) fn relation(self, name: &[Name]) -> Relation {
        if self.depth > MAX_DEPTH {
            return Relation::Unknown;
        }
        let local = self.local(name);
        let own = local.iter().rev().find_map(|found| self.created(found));
        let mut found = match &own {
            Some(Relation::Table(table)) if table.levels.is_empty() => Vec::new(),
            Some(Relation::Table(_)) | None => self.shared(name),
            Some(other) => return other.clone(),
        };
        if found.is_empty() {
            found = local;
        }
        let relation = own.unwrap_or_else(|| self.agreed(&found));
        let mut table = match (self.declared(name), relation) {
            (Some(declared), Relation::Table(known)) => redeclared(&known, declared),
            (Some(declared), _) => Table { name: name.to_vec(), ..declared.clone() },
            (None, Relation::Table(known)) => Arc::unwrap_or_clone(known),
            (None, other) => return other,
        };
        self.complete(&mut table, &found);
        if table.basis == Basis::Config {
            table.levels.iter_mut().for_each(|level| level.layout = usual_layout(self.family));
        }
        table.take_grain_from_partitions();
        Relation::Table(Arc::new(table))
    }

    fn declared(&self, name: &[Name]) -> Option<&'a Table> {
        let declared = &self.catalog.declared;
        let is_named =
            |table: &&Table| table.name.last() == name.last() && agree(&table.name, name);
        let matches = |pattern: &globset::GlobMatcher| {
            (0..name.len()).any(|from| pattern.is_match(name[from..].join(".")))
        };
        let named = declared.iter().map(|(_, table)| table).find(is_named);
        named.or_else(|| {
            declared
                .iter()
                .find(|(pattern, _)| pattern.as_ref().is_some_and(matches))
                .map(|(_, table)| table)
        })
    }

    fn created(&self, definition: &Definition) -> Option<Relation> {
        Some(match &definition.fact {
            Fact::Table(table) => Relation::Table(table.clone()),
            Fact::View(view) => Relation::View(view.clone()),
            Fact::Copy(original) => {
                match (Self { depth: self.depth + 1, ..*self }).relation(original) {
                    Relation::Table(table) => Relation::Table(Arc::new(Table {
                        name: definition.name.clone(),
                        partitions: Partitions::default(),
                        ..Arc::unwrap_or_clone(table)
                    })),
                    _ => Relation::Unknown,
                }
            }
            _ => return None,
        })
    }

    /// The one table or view that the definitions describe.
    fn agreed(&self, found: &[&Definition]) -> Relation {
        let created = found.iter().filter_map(|found| self.created(found));
        let mut created: Vec<_> =
            created.filter(|relation| !matches!(relation, Relation::Unknown)).collect();
        let writes = || found.iter().filter(|found| matches!(found.fact, Fact::Write { .. }));
        match created.first() {
            None => created.extend(found.iter().filter_map(|found| implied(found))),
            Some(Relation::Table(table))
                if writes().next().is_some() && writes().all(|write| contradicts(write, table)) =>
            {
                let claims = writes().filter_map(|write| match &write.fact {
                    Fact::Write { keys, place, .. } => {
                        let keys: Vec<_> = keys.iter().collect();
                        Some((Some(place.clone()), format!("written as {}", describe(&keys))))
                    }
                    _ => None,
                });
                return Relation::Conflict(
                    [claim(&created[0])].into_iter().chain(claims).collect(),
                );
            }
            Some(_) => {}
        }
        let Some(first) = created.first().map(claim) else { return Relation::Unknown };
        if created.iter().any(|other| claim(other).1 != first.1) {
            return Relation::Conflict(created.iter().map(claim).collect());
        }
        // Of copies that agree, the one with the most columns is likely the newest.
        let width = |relation: &Relation| match relation {
            Relation::Table(table) => table.columns.len(),
            _ => 0,
        };
        created.into_iter().rev().max_by_key(width).unwrap_or(Relation::Unknown)
    }

    fn complete(&self, table: &mut Table, found: &[&Definition]) {
        let mut listed = Partitions::default();
        for definition in found {
            match &definition.fact {
                Fact::Addition(addition) => {
                    addition.columns.iter().for_each(|c| table.add_column(c.name.clone(), c.kind));
                    table.indexes.extend(addition.indexes.iter().cloned());
                    table.is_retyped |= addition.is_retyped;
                    if !addition.primary_key.is_empty() {
                        table.primary_key.clone_from(&addition.primary_key);
                    }
                    if !addition.levels.is_empty() {
                        (table.levels, table.partitions) =
                            (addition.levels.clone(), Partitions::default());
                    }
                    if !addition.levels.is_empty() || !table.partitions.is_empty() {
                        table.partitions.extend(addition.partitions.iter().cloned());
                    }
                }
                Fact::Listing(listing) if lists(listing, table) && listed.is_empty() => {
                    listed = listing.partitions.clone()
                }
                Fact::Listing(listing) if lists(listing, table) => {
                    listed.extend(listing.partitions.iter().cloned())
                }
                _ => {}
            }
        }
        self.adopt(table, found);
        if !listed.is_empty() {
            table.partitions = listed;
        }
    }

    /// Takes the bounds of PostgreSQL's partitions, which are tables, and their own levels.
    fn adopt(&self, table: &mut Table, found: &[&Definition]) {
        let mut seen = rustc_hash::FxHashSet::default();
        for definition in found {
            let Fact::Child(name, bound) = &definition.fact else { continue };
            if !seen.insert(name) {
                continue;
            }
            let mut below = vec![Vec::new()];
            if let Relation::Table(child) =
                (Self { depth: self.depth + 1, ..*self }).relation(std::slice::from_ref(name))
            {
                if table.levels.len() == 1 {
                    table.levels.extend(child.levels.iter().cloned());
                }
                let is_alike = table.levels.get(1..) == Some(&child.levels);
                let bounds =
                    |leaf: &Partition| if is_alike { leaf.bounds.clone() } else { Vec::new() };
                if !child.partitions.is_empty() {
                    below = child.partitions.iter().map(bounds).collect();
                }
            }
            let leaf = |below: Vec<Bound>| Partition {
                bounds: [vec![bound.clone()], below].concat(),
                bytes: None,
            };
            table.partitions.extend(below.into_iter().map(leaf));
        }
    }
}

/// The config gives only the names of keys.
fn usual_layout(family: Option<&str>) -> Layout {
    let layouts = &Engine::known(family.unwrap_or("hive")).planner.layouts;
    let usual = [Layout::Directory, Layout::Time, Layout::Range, Layout::Hash];
    usual.into_iter().find(|layout| layouts.contains_key(layout)).unwrap_or(Layout::Directory)
}

fn claim(relation: &Relation) -> (Option<Place>, String) {
    match relation {
        Relation::Table(table) => {
            (table.place.clone(), describe(&table.key_columns().collect::<Vec<_>>()))
        }
        Relation::View(view) => (Some(view.place.clone()), "a view".to_owned()),
        _ => (None, String::new()),
    }
}

/// The table that an INSERT or a listing shows to exist, where there is no DDL.
fn implied(definition: &Definition) -> Option<Relation> {
    let table = match &definition.fact {
        Fact::Write { keys, place, .. } if !keys.is_empty() => {
            let mut table = Table::new(definition.name.clone(), Basis::Insert, Some(place.clone()));
            keys.iter()
                .for_each(|key| table.add_level(Level::on(Layout::Directory, key.clone()), None));
            Arc::new(table)
        }
        Fact::Listing(listing) if !listing.levels.is_empty() => listing.clone(),
        _ => return None,
    };
    Some(Relation::Table(table))
}

/// Whether an INSERT could not run against the table as its DDL describes it.
fn contradicts(write: &Definition, table: &Table) -> bool {
    let Fact::Write { keys, columns, width, .. } = &write.fact else { return false };
    if table.basis != Basis::Ddl
        || table.levels.iter().any(|level| level.layout != Layout::Directory)
    {
        return false;
    }
    let key_count = table.levels.len();
    match (keys.is_empty(), columns) {
        (false, _) => keys.iter().any(|key| !table.is_key(key)),
        (true, _) if key_count == 0 => false,
        (true, Some(columns)) => !columns.iter().any(|column| table.is_key(column)),
        (true, None) => {
            table.is_complete && width.is_some_and(|width| width + key_count <= table.columns.len())
        }
    }
}

fn lists(listing: &Table, table: &Table) -> bool {
    let stored = table.levels.iter().filter(|level| level.layout != Layout::Generated);
    listing.levels.is_empty() || stored.map(Level::column).eq(listing.key_columns())
}

/// The config names the keys. What else is known of the table still holds.
fn redeclared(known: &Table, declared: &Table) -> Table {
    if known.key_columns().eq(declared.key_columns()) {
        return known.clone();
    }
    let mut table = Table {
        levels: Vec::new(),
        partitions: Partitions::default(),
        basis: Basis::Config,
        ..known.clone()
    };
    table.place.clone_from(&declared.place);
    declared.levels.iter().for_each(|level| table.add_level(level.clone(), None));
    table
}
