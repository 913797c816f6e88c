//! Procedures, functions, triggers and events: their variables, and where their bodies start.

use super::{Cursor, Keyword, TokenKind};
use crate::value::{Name, Type, name};

pub(super) struct Routine<'a> {
    pub head: Cursor<'a>,
    pub parameters: Vec<Name>,
    /// Up to its first semicolon. A body that is a string is not here.
    pub body: Option<Cursor<'a>>,
    pub gives_rows: bool,
}

/// What follows the word that makes a CREATE one of a routine.
fn after_kind(statement: Cursor<'_>) -> Option<Cursor<'_>> {
    const KINDS: [&str; 7] = ["procedure", "proc", "function", "trigger", "event", "macro", "task"];
    let is_other = |here: &Cursor| {
        matches!(here.keyword(), Keyword::TABLE | Keyword::VIEW | Keyword::INDEX)
            && !here.skip(1).at("function")
    };
    if !matches!(
        statement.keyword(),
        Keyword::CREATE | Keyword::ALTER | Keyword::PROCEDURE | Keyword::FUNCTION
    ) {
        return None;
    }
    let mut opening = statement.positions().take(12).take_while(|here| !is_other(here));
    opening.find_map(|mut here| here.eat_any(&KINDS).then_some(here))
}

pub(super) fn opens_routine(statement: Cursor) -> bool {
    after_kind(statement).is_some()
}

impl<'a> Routine<'a> {
    pub(super) fn read(statement: Cursor<'a>) -> Option<Self> {
        let mut rest = after_kind(statement)?;
        let is_table_function = statement.until(rest).after("table").is_some();
        rest.eat("if not exists");
        rest.name();
        let parameter = |mut item: Cursor| {
            item.eat_any(&["in", "out", "inout"]);
            item.identifier()
        };
        let listed = rest.group().map(Cursor::items).unwrap_or_default().into_iter();
        // A trigger's row is as good as a parameter.
        let parameters = listed.filter_map(parameter).chain(["new".into(), "old".into()]).collect();
        let body = ["begin", "as", "is", "do", "return", "each row"]
            .iter()
            .filter_map(|words| rest.after(words))
            .max_by_key(|body| body.tokens.len());
        let body = body.or_else(|| {
            rest.positions()
                .find(|here| here.at_query() || here.at("insert into") || here.at("delete from"))
        });
        Some(Self {
            head: statement,
            parameters,
            body: body.filter(|body| body.keyword() != Keyword::CREATE),
            gives_rows: is_table_function || rest.after("returns table").is_some(),
        })
    }
}

/// The variable of `day date := ..`, as the lines after a DECLARE have it.
pub(super) fn declared(mut statement: Cursor) -> Option<Vec<Name>> {
    let first = statement.tokens.first().filter(|token| token.kind == TokenKind::Word)?;
    if matches!(
        first.keyword,
        Keyword::SELECT
            | Keyword::WITH
            | Keyword::SET
            | Keyword::USE
            | Keyword::UPDATE
            | Keyword::FROM
            | Keyword::DECLARE
    ) {
        return None;
    }
    let variable = statement.identifier()?;
    statement.eat("constant");
    let is_typed = statement.at(":=")
        || statement.at("record")
        || statement.tokens.iter().take(6).any(|token| token.text(statement.sql) == "%")
        || Type::parse(&name(statement.take()?)) != Type::Other;
    let holds_statement =
        statement.positions().any(|here| here.at_query() && here.kind() == Some(TokenKind::Word));
    (is_typed && !holds_statement).then(|| vec![variable])
}
