//! What a statement writes, and the queries that feed it.

use super::{Cursor, Keyword, Token, TokenKind};
use crate::value::Name;
use std::borrow::Cow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Select,
    Insert,
    Update,
    Delete,
    Merge,
    CreateTable,
    CreateView,
}

impl Verb {
    /// Baselines hold these words.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Select => "select",
            Self::Insert => "insert",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Merge => "merge",
            Self::CreateTable => "create table",
            Self::CreateView => "create view",
        }
    }
}

/// What is done with the rows of a query.
#[derive(Clone, Copy)]
pub(crate) struct Write<'a> {
    pub verb: Verb,
    /// The table's name. Empty for a SELECT or a directory.
    pub target: Cursor<'a>,
    pub extent: Extent,
}

/// How much of its table a statement replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    /// Some rows, a named partition, or nothing.
    Part,
    /// The partitions that its rows fall in.
    Dynamic,
    Whole,
}

impl<'a> Write<'a> {
    fn of(statement: Cursor<'a>) -> Self {
        let verb = |here: Cursor| match here.keyword() {
            Keyword::SELECT => Some(Verb::Select),
            Keyword::UPDATE => Some(Verb::Update),
            Keyword::DELETE => Some(Verb::Delete),
            Keyword::MERGE => Some(Verb::Merge),
            _ => None,
        };
        let found = statement.positions().find_map(|here| Some((verb(here)?, here.skip(1))));
        let (verb, mut rest) = found.unwrap_or((Verb::Select, statement));
        while rest.eat_any(&["low_priority", "quick", "ignore", "from", "into", "only"]) {}
        let start = rest;
        if verb != Verb::Select {
            rest.name();
        }
        Self { verb, target: start.until(rest), extent: Extent::Part }
    }
}

/// One query of a statement, with no INSERT header.
pub(crate) struct Branch<'a> {
    pub write: Write<'a>,
    pub tokens: Cow<'a, [Token]>,
}

/// The part of an INSERT before its query.
pub(crate) struct Insert<'a> {
    /// `None` for a directory.
    pub table: Option<Vec<Name>>,
    pub name: Cursor<'a>,
    pub partition: Option<Cursor<'a>>,
    pub columns: Option<Cursor<'a>>,
    pub rest: Cursor<'a>,
    overwrites: bool,
}

impl<'a> Insert<'a> {
    pub(crate) fn read(statement: Cursor<'a>) -> Option<Self> {
        let mut rest = statement.skip(1);
        rest.eat("ignore");
        let overwrites = rest.at("overwrite");
        let is_explicit = rest.eat_any(&["overwrite", "into"]);
        rest.eat("into");
        let is_directory = rest.eat_any(&["local directory", "directory"]);
        rest.eat("table");
        let start = rest;
        let table = if is_directory { None } else { Some(rest.name()?) };
        let mut insert = Self {
            table,
            name: start.until(rest),
            partition: None,
            columns: None,
            rest,
            overwrites,
        };
        while !rest.at_query() && !rest.at("values") && !rest.is_empty() {
            if rest.eat("partition") {
                insert.partition = rest.group();
            } else if rest.kind() == Some(TokenKind::Open) {
                insert.columns = rest.group();
            } else if is_explicit {
                rest.step();
            } else {
                return None;
            }
        }
        Some(Self { rest, ..insert })
    }

    fn extent(&self) -> Extent {
        match self.partition {
            _ if !self.overwrites || self.table.is_none() => Extent::Part,
            Some(keys) if keys.after("=").is_some() => Extent::Part,
            Some(_) => Extent::Dynamic,
            None => Extent::Whole,
        }
    }
}

/// The INSERTs of a statement, and what comes before the first: the CTEs and source that they share.
pub(crate) fn inserts(statement: Cursor<'_>) -> (Cursor<'_>, Vec<Insert<'_>>) {
    let is_insert = |here: &Cursor| match here.keyword() {
        Keyword::INSERT => true,
        _ => {
            here.tokens.len() == statement.tokens.len() && (here.at("replace") || here.at("upsert"))
        }
    };
    let before_merge = statement.positions().take_while(|here| here.keyword() != Keyword::MERGE);
    let starts: Vec<_> = before_merge.filter(is_insert).collect();
    let ends = starts.iter().skip(1).copied().chain([statement.skip(statement.tokens.len())]);
    let inserts = starts.iter().zip(ends).filter_map(|(start, end)| Insert::read(start.until(end)));
    (starts.first().map_or(statement, |first| statement.until(*first)), inserts.collect())
}

/// The queries of a statement: several for a multi-insert, and else one.
pub(crate) fn branches<'a>(statement: Cursor<'a>) -> Vec<Branch<'a>> {
    let (shared, inserts) = inserts(statement);
    if inserts.is_empty() {
        return vec![Branch { write: Write::of(statement), tokens: statement.tokens.into() }];
    }
    let is_trailer = |here: &Cursor| {
        matches!(here.keyword(), Keyword::ON | Keyword::RETURNING)
            && ["on conflict", "on duplicate", "returning"].iter().any(|words| here.at(words))
    };
    let branch = |insert: Insert<'a>| {
        let Insert { name, rest, .. } = insert;
        let own = rest.positions().find(is_trailer).map_or(rest, |end| rest.until(end)).tokens;
        let tokens = match own {
            _ if shared.is_empty() => own.into(),
            [first, ..] if first.keyword == Keyword::WITH => {
                let bracket = |kind| [first.synthetic(kind, Keyword::NoKeyword)];
                [shared.tokens, &bracket(TokenKind::Open), own, &bracket(TokenKind::Close)]
                    .concat()
                    .into()
            }
            _ => [shared.tokens, own].concat().into(),
        };
        Branch {
            write: Write { verb: Verb::Insert, target: name, extent: insert.extent() },
            tokens,
        }
    };
    inserts.into_iter().map(branch).collect()
}
