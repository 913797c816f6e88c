//! How many partitions a scan reads. A count may be unknown or too high, never too low.

use super::cover::{Cover, Edge, Interval};
use super::{Bindings, Filter, Scan, Verdict};
use crate::catalog::{Bound, Level, Partition};
use crate::engine::Layout;
use crate::plan::{Column, Expr, Kind, Node, Traits};
use crate::value::{Name, Type, Unit, Value};
use jiff::civil::{Date, date};

/// Past this many steps, filters are compared with partitions only by their outer bounds.
const MAX_WORK: usize = 5_000_000;
/// Stand-ins for a date parameter, chosen so that some window of months is at its longest.
const ANCHORS: [Date; 4] =
    [date(2024, 1, 31), date(2024, 3, 31), date(2024, 8, 31), date(2024, 12, 31)];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    pub read: Option<u64>,
    pub total: Option<u64>,
    /// An upper bound: engines read only the columns that they need.
    pub bytes: Option<u64>,
}

fn parameter_name(written: &str) -> &str {
    written.trim_matches(['\'', '"'])
}

impl Scan {
    fn pruning(&self) -> impl Iterator<Item = &Filter> + Clone {
        self.filters.iter().filter(|filter| filter.verdict() == Verdict::Pruned)
    }

    fn cover<'f>(
        &self,
        filters: impl Iterator<Item = &'f Filter>,
        level: &Level,
        key: usize,
        bindings: &Bindings,
        accepts: impl Fn(&Expr) -> bool,
    ) -> Cover {
        let judge = self.judge_of(level, key, false);
        Cover::All(
            filters
                .filter_map(|filter| {
                    Some(Cover::of(&filter.condition.expr, judge.as_ref()?, bindings, &accepts))
                })
                .collect(),
        )
    }

    /// The filters that no value of some key can meet together, whatever the parameters.
    pub(crate) fn contradiction(&self) -> Option<Vec<&Filter>> {
        let own = self.pruning().filter(|filter| {
            !filter.condition.is_branched
                && filter.effect.names_key()
                && filter.effect.cause.is_none()
        });
        let level = self.table.levels.iter().find(|level| {
            self.cover(own.clone(), level, 0, &Bindings::NONE, |_| true).is_empty()
        })?;
        Some(
            own.filter(|filter| {
                filter.condition.expr.any_column(|column| column.name == level.column())
            })
            .collect(),
        )
    }

    /// A date that is written unlike any that the table holds, with one that it does hold.
    pub(crate) fn misformatted(&self, today: Date) -> Option<(&Filter, &Node, Value)> {
        let shape = |text: &str| {
            text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect::<String>()
        };
        let level = self.table.levels.first().filter(|level| level.layout == Layout::Directory)?;
        self.table.type_of(level.column()).is_none_or(|kind| kind == Type::Text).then_some(())?;
        let generated = (level.grain == Some(Unit::Day)).then(|| Value::Text("2024-01-05".into()));
        let listed = self
            .table
            .partitions
            .iter()
            .filter_map(|partition| partition.value(0))
            .filter(|value| **value != Value::Null);
        let example = listed
            .clone()
            .next_back()
            .or(generated.as_ref())
            .filter(|example| example.as_time().is_some())?;
        let bindings = Bindings {
            today: Some(today),
            parameter: &|_| Some(Value::Date(today)),
            ..Bindings::NONE
        };
        let is_odd = |value: &Node| {
            let Some(Value::Text(text)) = bindings.value(value) else { return false };
            let (text, is_prefix) = (text.trim_end_matches('%'), text.ends_with('%'));
            let is_like = |known: String| {
                known == shape(text) || is_prefix && known.starts_with(&shape(text))
            };
            let is_date = text.bytes().filter(u8::is_ascii_digit).count() >= 6
                && text.bytes().all(|b| b.is_ascii_digit() || b"-/. :".contains(&b));
            is_date
                && listed.clone().chain([example]).all(|known| !is_like(shape(&known.to_string())))
        };
        self.pruning().find_map(|filter| {
            let comparison = filter.condition.expr.comparison(|operand| {
                operand.as_column().is_some_and(|column| column.name == level.column())
            })?;
            let is_exact = matches!(comparison.op, crate::plan::Op::Eq | crate::plan::Op::In);
            let odd = comparison.values.first().filter(|_| comparison.values.iter().all(is_odd))?;
            (is_exact || !self.table.partitions.is_empty() && self.matching(today).is_empty())
                .then(|| (filter, odd, example.clone()))
        })
    }

    pub(crate) fn reading(&self, today: Date) -> Reading {
        let partitions = &self.table.partitions;
        let total = (!partitions.is_empty()).then_some(partitions.len() as u64);
        let largest = |chosen: &[&Partition], count: u64| {
            let mut sizes: Vec<_> =
                chosen.iter().map(|partition| partition.bytes).collect::<Option<_>>()?;
            sizes.sort_unstable_by(|a, b| b.cmp(a));
            (count <= sizes.len() as u64 && total.is_some())
                .then(|| sizes.into_iter().take(count as usize).fold(0, u64::saturating_add))
        };
        // A pasted condition may hold an OR, which widens what the others allow.
        if self.verdict != Verdict::Pruned || self.has_placeholder() {
            let bytes = largest(&partitions.iter().collect::<Vec<_>>(), total.unwrap_or(0));
            return Reading { read: total.filter(|_| self.verdict == Verdict::Full), total, bytes };
        }
        let stored = || {
            self.table
                .levels
                .iter()
                .enumerate()
                .filter(|(_, level)| level.layout != Layout::Generated)
        };
        let most: Vec<_> = stored().map(|(_, level)| self.most_values(level, today)).collect();
        if total.is_none() {
            let read =
                most.iter().try_fold(1u64, |product, most| Some(product.saturating_mul((*most)?)));
            return Reading {
                read: read.or(most.contains(&Some(0)).then_some(0)),
                total,
                bytes: None,
            };
        }
        let matching = self.matching(today);
        let by_level = stored().zip(&most).filter_map(|((index, level), most)| {
            let values = (*most)?.saturating_mul(values_in_a_day(partitions, index, level));
            Some(at_most(&matching, index, values))
        });
        let listed = by_level.fold(matching.len() as u64, u64::min);
        let read = listed.saturating_add(self.newer_than_listed(today).unwrap_or(0));
        Reading { read: Some(read), total: total.max(Some(read)), bytes: largest(&matching, read) }
    }

    /// The most values of a level that the filters allow, whichever partitions exist.
    fn most_values(&self, level: &Level, today: Date) -> Option<u64> {
        let is_counted = level.grain.is_some()
            || matches!(level.layout, Layout::Directory | Layout::IcebergIdentity | Layout::List);
        let cells = |level: &Level, bindings: &Bindings, accepts: &dyn Fn(&Expr) -> bool| {
            let kind = self.table.type_of(level.column());
            let cover = self.cover(self.pruning(), level, 0, bindings, accepts);
            if is_counted {
                cover.cells(
                    level
                        .grain
                        .filter(|_| kind != Some(Type::Text) || level.grain >= Some(Unit::Day)),
                    kind,
                )
            } else {
                cover.cells(None, Some(Type::Datetime))
            }
        };
        let mut names: Vec<Name> = Vec::new();
        for filter in self.pruning() {
            filter.condition.expr.find(Traits::PARAMETER, &mut |node| {
                if let Kind::Parameter(name) = &node.kind {
                    names.extend(
                        (!names.iter().any(|known| known == parameter_name(name)))
                            .then(|| parameter_name(name).into()),
                    );
                }
                names.len() > 8
            });
        }
        let sources = self
            .table
            .levels
            .iter()
            .filter(|other| other.layout == Layout::Generated && other.grain.is_some());
        let levels = [level].into_iter().chain(sources).filter(|level| level.keys.len() == 1);
        let counts = levels.flat_map(|level| {
            let windows = names.iter().filter_map(move |name| {
                let around = |anchor| {
                    let parameter =
                        |own: &str| (parameter_name(own) == name).then_some(Value::Date(anchor));
                    cells(level, &Bindings { parameter: &parameter, ..Bindings::NONE }, &|value| {
                        value.has(Traits::PARAMETER)
                    })
                };
                ANCHORS.into_iter().map(around).collect::<Option<Vec<_>>>()?.into_iter().max()
            });
            windows
                .chain(cells(level, &Bindings { today: Some(today), ..Bindings::NONE }, &|_| true))
        });
        counts.min()
    }

    /// The known partitions that the filters do not rule out.
    fn matching(&self, today: Date) -> Vec<&Partition> {
        let table = &*self.table;
        let bindings = Bindings { today: Some(today), ..Bindings::NONE };
        let affordable = MAX_WORK / table.partitions.len().max(1);
        let mut kept: Vec<_> = table.partitions.iter().collect();
        for (index, level) in table.levels.iter().enumerate() {
            // A generated key is listed, and the column behind it is not.
            let (index, grain) = if level.layout == Layout::Generated {
                (0, level.grain)
            } else {
                (index, level.grain.filter(|_| level.layout != Layout::Directory))
            };
            if level.layout == Layout::Generated && grain.is_none()
                || level.layout == Layout::IntegerRange
            {
                continue;
            }
            for key in 0..level.keys.len() {
                let cover = self.cover(self.pruning(), level, key, &bindings, |_| true);
                // Keys in a row are searched as one: the next helps only where this one is pinned.
                let is_last_of_use = !cover.is_points();
                let hull = cover.hull();
                let cover = if cover.size() > affordable {
                    Cover::Any(hull.iter().cloned().map(Cover::Interval).collect())
                } else {
                    cover
                };
                let nulls =
                    table.partitions.first().filter(|_| reads_null_partition(level, hull.as_ref()));
                kept.retain(|partition| {
                    nulls.is_some_and(|first| std::ptr::eq(first, *partition))
                        || partition
                            .bounds
                            .get(index)
                            .is_none_or(|bound| overlaps(&cover, bound, key, level, grain))
                });
                if is_last_of_use {
                    break;
                }
            }
        }
        let evaluates = |level: &Level| {
            self.engine
                .planner
                .layouts
                .get(&level.layout)
                .is_some_and(|matching| matching.evaluates)
        };
        let small = self
            .pruning()
            .map(|filter| &filter.condition.expr)
            .filter(|expr| expr.args.len() <= affordable);
        kept.retain(|partition| {
            let column = |column: &Column| {
                let index = table.levels.iter().position(|level| {
                    column.source == self.source
                        && *level.column() == column.name
                        && evaluates(level)
                })?;
                partition.value(index)?.cast(table.type_of(&column.name).unwrap_or(Type::Text))
            };
            !small.clone().any(|expr| Bindings { column: &column, ..bindings }.rules_out(expr))
        });
        kept
    }

    /// A listing is a snapshot. Days that the filters name after its last one exist by now.
    fn newer_than_listed(&self, today: Date) -> Option<u64> {
        let level = self
            .table
            .levels
            .first()
            .filter(|level| level.grain.is_some() || level.layout == Layout::Directory)?;
        let values = self.table.partitions.iter().filter_map(|partition| partition.value(0));
        let (newest, last) = values
            .filter_map(|value| Some((value, cell_start(value)?)))
            .max_by_key(|(_, time)| *time)?;
        let each = self
            .table
            .partitions
            .iter()
            .filter(|partition| partition.value(0) == Some(newest))
            .count() as u64;
        let after = Interval {
            low: Some(Edge {
                value: Value::Time(level.grain.unwrap_or(Unit::Day).add(last, 1)?),
                is_inclusive: true,
            }),
            high: None,
        };
        let cover = self.cover(
            self.pruning(),
            level,
            0,
            &Bindings { today: Some(today), ..Bindings::NONE },
            |_| true,
        );
        cover.hull()?.high?.value.as_time()?;
        let days = Cover::All(vec![cover, Cover::Interval(after)])
            .cells(level.grain, self.table.type_of(level.column()))?;
        Some(days.saturating_mul(each))
    }
}

/// The start of the year, month, day or hour that a partition is named after.
fn cell_start(name: &Value) -> Option<jiff::civil::DateTime> {
    let digits: String = name.as_text()?.chars().filter(char::is_ascii_digit).collect();
    let padded =
        format!("{digits}{}", "00000101000000".get(digits.len()..).filter(|_| digits.len() >= 4)?);
    jiff::civil::DateTime::strptime("%Y%m%d%H%M%S", padded).ok()
}

fn overlaps(cover: &Cover, bound: &Bound, key: usize, level: &Level, grain: Option<Unit>) -> bool {
    let edge = |value: Option<Value>, is_inclusive| value.map(|value| Edge { value, is_inclusive });
    // A collation decides the order of letters, and whether their case counts.
    let is_collated = |value: &Value| {
        matches!(level.layout, Layout::List | Layout::Range)
            && value.as_text().is_some_and(|text| text.contains(char::is_alphabetic))
    };
    match bound {
        Bound::Range(from, to) if from.iter().chain(to).any(is_collated) => true,
        Bound::Values(rows) => rows.iter().any(|row| {
            let Some(value) = row.get(key).filter(|value| !is_collated(value)) else { return true };
            let cell = match grain.map(|grain| (grain, cell_start(value))) {
                Some((grain, Some(start))) => Interval {
                    low: edge(Some(Value::Time(start)), true),
                    high: edge(grain.add(start, 1).map(Value::Time), false),
                },
                Some((_, None)) => Interval::default(),
                None => Interval::point(value.clone()),
            };
            cover.overlaps(&cell)
        }),
        Bound::Range(from, to) if key == 0 => cover.overlaps(&Interval {
            low: edge(from.clone(), true),
            high: edge(to.clone(), level.keys.len() > 1),
        }),
        _ => true,
    }
}

/// MySQL keeps invalid dates in the first partition, and a range that leaves a month may hold one.
fn reads_null_partition(level: &Level, hull: Option<&Interval>) -> bool {
    let month = |edge: &Option<Edge>| Unit::Month.truncate(edge.as_ref()?.value.as_time()?);
    level.function.as_ref().is_some_and(|function| function.starts_with("to_"))
        && hull
            .is_some_and(|hull| month(&hull.low).is_none() || month(&hull.low) != month(&hull.high))
}

/// A range is measured in days, and a key such as `2024010509` has several values in each.
fn values_in_a_day(partitions: &[Partition], index: usize, level: &Level) -> u64 {
    let names = partitions.iter().filter_map(|partition| partition.value(index)?.as_text());
    let mut days = rustc_hash::FxHashMap::<String, rustc_hash::FxHashSet<&str>>::default();
    for name in names.filter(|name| level.grain.is_none() && name.len() > 8) {
        let day = name.chars().filter(char::is_ascii_digit).take(8).collect();
        days.entry(day).or_default().insert(name);
    }
    days.values().map(|names| names.len() as u64).max().unwrap_or(1)
}

/// The most of these partitions that `values` values of one level can select.
fn at_most(partitions: &[&Partition], level: usize, values: u64) -> u64 {
    let mut groups = rustc_hash::FxHashMap::<String, u64>::default();
    let mut buckets = 0.0;
    for partition in partitions {
        match partition.bounds.get(level) {
            Some(Bound::Bucket(count)) => {
                buckets += values.min(*count) as f64 / (*count).max(1) as f64
            }
            Some(Bound::Any) | None => buckets += 1.0,
            Some(bound) => *groups.entry(format!("{bound:?}")).or_default() += 1,
        }
    }
    let mut sizes: Vec<_> = groups.into_values().collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    sizes.into_iter().take(values.try_into().unwrap_or(usize::MAX)).sum::<u64>()
        + (buckets - 1e-9).ceil() as u64
}
