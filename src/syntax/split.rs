//! Cuts tokens into statements: at semicolons, and where one was plainly left out.

use super::{Cursor, Keyword, Token, TokenKind};

pub(crate) fn split<'a>(sql: &'a str, tokens: &'a [Token]) -> impl Iterator<Item = Cursor<'a>> {
    let mut rest = Cursor::new(sql, tokens);
    std::iter::from_fn(move || {
        while rest.eat_kind(TokenKind::Semicolon) {}
        let start = rest;
        rest = rest.skip(length(rest));
        (!start.is_empty()).then(|| start.until(rest))
    })
}

fn length(statement: Cursor) -> usize {
    use Keyword::*;
    let tokens = statement.tokens;
    let mut depth = 0;
    // Whether a SELECT has been seen that no other may follow, and a FROM before any SELECT.
    let (mut has_select, mut is_from_first) = (false, false);
    let mut changes_rows = false;
    let is_setting = matches!(statement.keyword(), SET | USE | DROP | ADD | TRUNCATE);
    for (at, token) in tokens.iter().enumerate() {
        if token.kind == TokenKind::Semicolon {
            return at;
        }
        depth += token.nesting();
        if depth > 0 || token.kind != TokenKind::Word {
            continue;
        }
        let here = statement.skip(at);
        let previous = at.checked_sub(1).map_or(NoKeyword, |before| tokens[before].keyword);
        let is_complete = has_select || changes_rows || is_setting;
        let names_object = here.skip(1).tokens.first().is_some_and(|next| next.is_name());
        let starts_another = match token.keyword {
            SELECT => is_complete,
            WITH => is_complete && token.starts_line && here.at_query(),
            INSERT => {
                is_complete
                    && !is_from_first
                    && (here.at("insert into") || here.at("insert overwrite"))
            }
            UPDATE | DELETE | MERGE => {
                is_complete
                    && token.starts_line
                    && names_object
                    && !matches!(previous, THEN | FOR | KEY | DO)
            }
            CREATE | DROP | ALTER | TRUNCATE | DECLARE | USE => {
                token.starts_line && names_object && !here.at("use index")
            }
            SET => {
                token.starts_line
                    && !changes_rows
                    && (has_select || is_setting)
                    && previous != UPDATE
            }
            _ => {
                token.starts_line
                    && here.at("go")
                    && tokens.get(at + 1).is_none_or(|next| next.starts_line)
            }
        };
        if starts_another && at > 0 {
            return at;
        }
        match token.keyword {
            SELECT => has_select = true,
            FROM if !has_select && !changes_rows => is_from_first = true,
            EXCEPT if tokens[at.saturating_sub(1)].text(statement.sql) == "*" => {}
            UNION | INTERSECT | EXCEPT | MINUS | INSERT => has_select = false,
            UPDATE | DELETE | MERGE if !matches!(previous, ON | FOR) => changes_rows = true,
            _ => {}
        }
    }
    tokens.len()
}
