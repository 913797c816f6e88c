//! Turns syntax that sqlparser lacks into syntax that it has and that reads the same partitions.

use super::{Cursor, Keyword, Kind, Token};

pub(super) fn rewrite(query: Cursor) -> Vec<Token> {
    let mut rewriter = Rewriter { rest: query, done: Vec::with_capacity(query.tokens.len()) };
    while let Some(&token) = rewriter.rest.tokens.first() {
        if !matches!(token.kind, Kind::Word | Kind::OpenSquare | Kind::Parameter | Kind::String)
            || !rewriter.special(token)
        {
            rewriter.done.push(token);
            rewriter.drop(1);
        }
    }
    rewriter.done
}

struct Rewriter<'a> {
    rest: Cursor<'a>,
    done: Vec<Token>,
}

impl Rewriter<'_> {
    fn keep(&mut self, count: usize) {
        self.done.extend(self.rest.tokens.iter().take(count));
        self.drop(count);
    }

    fn drop(&mut self, count: usize) {
        self.rest = self.rest.skip(count);
    }

    fn emit(&mut self, at: Token, keywords: &[Keyword]) {
        self.done.extend(keywords.iter().map(|keyword| at.synthetic(Kind::Word, *keyword)));
    }

    fn punctuate(&mut self, at: Token, kind: Kind) {
        self.done.push(at.synthetic(kind, Keyword::NoKeyword));
    }

    /// Drops tokens up to the next clause, or the end of the enclosing brackets.
    fn drop_clause(&mut self) {
        use Keyword::*;
        self.rest.step();
        while self.rest.tokens.first().is_some_and(|token| {
            token.nesting() >= 0
                && !matches!(
                    token.keyword,
                    FROM | WHERE
                        | LIMIT
                        | UNION
                        | EXCEPT
                        | INTERSECT
                        | MINUS
                        | WINDOW
                        | ROWS
                        | RANGE
                        | WHEN
                )
        }) {
            self.rest.step();
        }
    }

    /// Whether the token began something that was rewritten.
    fn special(&mut self, token: Token) -> bool {
        use Keyword::*;
        let (here, next) = (self.rest, self.rest.skip(1));
        let previous =
            self.done.last().copied().unwrap_or(token.synthetic(Kind::Semicolon, NoKeyword));
        match (token.kind, token.keyword) {
            // `project:function(x)`
            (Kind::Word, _)
                if next.kind() == Some(Kind::Operator)
                    && next.at(":")
                    && next.skip(2).kind() == Some(Kind::Open) =>
            {
                self.drop(2)
            }
            (Kind::Word, NoKeyword) if previous.keyword == SELECT && here.at("transform") => {
                return self.transform(token, previous);
            }
            (Kind::Word, NoKeyword)
                if next.kind() == Some(Kind::Open)
                    && ["json_query", "json_value", "json_exists"]
                        .iter()
                        .any(|name| here.at(name)) =>
            {
                self.first_argument()
            }
            (Kind::Word, NoKeyword) if next.kind() != Some(Kind::Word) => return false,
            (Kind::Word, NoKeyword) if here.at("allow filtering") => self.drop(2),
            (Kind::Word, NoKeyword) if !here.at("reduce") => return false,
            (Kind::Word, LATERAL) if next.keyword() == VIEW => self.lateral_view(token),
            (Kind::Word, DISTRIBUTE | CLUSTER | SORT)
                if next.keyword() == BY && self.is_in_window() =>
            {
                self.emit(token, &[if token.keyword == SORT { ORDER } else { PARTITION }]);
                self.drop(1);
            }
            (Kind::Word, DISTRIBUTE | CLUSTER | SORT | ZORDER) if next.keyword() == BY => {
                self.drop_clause()
            }
            (Kind::Word, ARRAY | STRUCT | MAP) if next.at("<") => self.type_arguments(token),
            (Kind::Word, MAP | NoKeyword) => return self.transform(token, previous),
            (Kind::Word, TABLESAMPLE) => {
                self.drop(1 + usize::from(next.kind() == Some(Kind::Word)));
                self.rest.group();
                if self.rest.eat("repeatable") {
                    self.rest.group();
                }
            }
            (Kind::Word, FOR | TIMESTAMP | VERSION)
                if here.at("for system_time as of")
                    || next.at("as of")
                    || next.skip(1).at("as of") && token.keyword == FOR =>
            {
                self.time_travel();
            }
            (Kind::Word, AS)
                if matches!(next.keyword(), ARRAY | MAP | ROW)
                    && next.skip(1).kind() == Some(Kind::Open) =>
            {
                self.keep(1);
                self.emit(token, &[JSON]);
                self.drop(1);
                self.rest.group();
            }
            (Kind::Word, LIKE) if matches!(next.keyword(), ALL | SOME) => {
                self.keep(1);
                self.drop(1);
            }
            (Kind::Word, DIV)
                if previous.keyword == NoKeyword
                    && !matches!(previous.kind, Kind::Comma | Kind::Open | Kind::Operator) =>
            {
                self.done.push(Token { kind: Kind::Operator, ..token });
                self.drop(1);
            }
            (Kind::Word, INSERT) if previous.keyword == THEN => self.merge_insert(token),
            (Kind::Word, UPDATE) if previous.keyword == THEN && here.at("update set *") => {
                self.emit(token, &[DELETE]);
                self.drop(3);
            }
            // A table as the argument of a function.
            (Kind::Word, TABLE)
                if previous.kind == Kind::Operator && next.kind() == Some(Kind::Open) =>
            {
                self.drop(1);
                if !self.rest.at_query() {
                    self.emit(token, &[NULL]);
                    self.rest.step();
                }
            }
            (Kind::Word, UNION | INTERSECT | EXCEPT)
                if previous.kind != Kind::Close && previous.kind != Kind::Operator =>
            {
                self.close_branch(token)
            }
            // Impala's `VALUES (1 AS x)`.
            (Kind::Word, VALUES) if next.skip(2).keyword() == AS => {
                self.emit(token, &[SELECT]);
                self.drop(1);
                let row = self.rest.group();
                self.done.extend(row.map(rewrite).unwrap_or_default());
            }
            (Kind::Word, OPTION) if next.kind() == Some(Kind::Open) => self.drop_clause(),
            (Kind::Word, STRAIGHT_JOIN) if matches!(previous.keyword, SELECT | DISTINCT) => {
                self.drop(1)
            }
            (Kind::String, _)
                if token.text(here.sql).starts_with('"') && self.is_at_table_alias() =>
            {
                self.done.push(Token { kind: Kind::QuotedName, ..token });
                self.drop(1);
            }
            (Kind::OpenSquare, _) if previous.keyword == JOIN => self.rest.step(),
            (Kind::Parameter, _)
                if matches!(previous.keyword, FROM | JOIN | UPDATE | INTO | USING)
                    || next.kind() == Some(Kind::Dot) =>
            {
                self.done.push(Token { kind: Kind::Word, ..token });
                self.drop(1);
            }
            _ => return false,
        }
        true
    }

    /// The JSON functions take clauses of their own after the path.
    fn first_argument(&mut self) {
        self.keep(1);
        let call = self.rest;
        let first = self.rest.group().and_then(|arguments| arguments.items().into_iter().next());
        self.done.extend(call.tokens.first());
        self.done.extend(first.map(rewrite).unwrap_or_default());
        self.done.extend(call.until(self.rest).tokens.last());
    }

    /// Hive and Impala let a branch of a set operation have ORDER BY and LIMIT without brackets.
    fn close_branch(&mut self, operator: Token) {
        let (mut depth, mut is_limited) = (0, false);
        let start = self.done.iter().rposition(|token| {
            depth += token.nesting();
            is_limited |= depth == 0 && matches!(token.keyword, Keyword::LIMIT | Keyword::ORDER);
            depth > 0 || depth == 0 && matches!(token.keyword, Keyword::SELECT | Keyword::UNION)
        });
        if let Some(start) =
            start.filter(|at| is_limited && self.done[*at].keyword == Keyword::SELECT)
        {
            self.done.insert(start, self.done[start].synthetic(Kind::Open, Keyword::NoKeyword));
            self.punctuate(operator, Kind::Close);
        }
        self.keep(1);
    }

    fn is_at_table_alias(&self) -> bool {
        let [.., before, last] = self.done[..] else { return false };
        let names_table =
            before.kind == Kind::Dot || matches!(before.keyword, Keyword::FROM | Keyword::JOIN);
        last.keyword == Keyword::AS
            || last.kind == Kind::Close
            || names_table && last.is_name() && last.keyword == Keyword::NoKeyword
    }

    fn is_in_window(&self) -> bool {
        let mut depth = 0;
        let open = self.done.iter().rposition(|token| {
            depth += token.nesting();
            depth > 0 || depth == 0 && token.keyword == Keyword::SELECT
        });
        open.is_some_and(|open| self.done[open].kind == Kind::Open)
    }

    /// `LATERAL VIEW f(x) t AS a, b` is `CROSS JOIN LATERAL f(x) t (a, b)`, which a join may follow.
    fn lateral_view(&mut self, token: Token) {
        self.drop(2);
        self.rest.eat("outer");
        self.emit(token, &[Keyword::CROSS, Keyword::JOIN, Keyword::LATERAL]);
        let call = self.rest;
        self.rest.name();
        self.rest.step();
        self.done.extend(rewrite(call.until(self.rest)));
        self.emit(token, &[Keyword::AS]);
        if self.rest.keyword() == Keyword::AS {
            self.emit(token, &[Keyword::NoKeyword]);
        } else {
            self.keep(1);
        }
        let is_bare = self
            .rest
            .tokens
            .first()
            .is_some_and(|t| t.is_name() && t.keyword == Keyword::NoKeyword);
        if !self.rest.eat("as") && !is_bare || self.rest.kind() == Some(Kind::Open) {
            return;
        }
        self.punctuate(token, Kind::Open);
        self.keep(1);
        while self.rest.kind() == Some(Kind::Comma)
            && self.rest.skip(1).tokens.first().is_some_and(|t| t.is_name())
        {
            self.keep(2);
        }
        self.punctuate(token, Kind::Close);
    }

    /// A script's output is unrelated to its input, so `SELECT TRANSFORM(..) USING` selects NULL.
    fn transform(&mut self, token: Token, previous: Token) -> bool {
        let mut clause = self.rest.positions().take_while(|here| {
            here.tokens[0].nesting() >= 0
                && !matches!(here.keyword(), Keyword::FROM | Keyword::JOIN)
        });
        let may_start =
            previous.keyword == Keyword::SELECT || self.rest.skip(1).kind() == Some(Kind::Word);
        if !may_start
            || !clause.any(|here| {
                here.keyword() == Keyword::USING && here.skip(1).kind() == Some(Kind::String)
            })
        {
            return false;
        }
        if previous.keyword != Keyword::SELECT {
            self.emit(token, &[Keyword::SELECT]);
        }
        self.emit(token, &[Keyword::NULL]);
        self.drop_clause();
        true
    }

    fn time_travel(&mut self) {
        self.rest = self.rest.after("of").unwrap_or(self.rest.skip(1));
        loop {
            self.rest.eat_any(&["interval", "timestamp", "date"]);
            self.rest.step();
            self.rest.group();
            if !self.rest.eat_kind(Kind::Operator) {
                return;
            }
        }
    }

    /// Drops `<..>` from a nested type. No filter on a key depends on it.
    fn type_arguments(&mut self, token: Token) {
        let mut depth = 0;
        let end = self.rest.tokens.iter().skip(1).position(|token| {
            for angle in token.text(self.rest.sql).bytes().filter(|_| token.kind == Kind::Operator)
            {
                depth += i32::from(angle == b'<') - i32::from(angle == b'>');
            }
            depth <= 0 || token.keyword == Keyword::SELECT
        });
        let after = self.rest.skip(end.map_or(1, |end| end + 2));
        let makes_value = matches!(after.kind(), Some(Kind::Open | Kind::OpenSquare));
        self.done.push(if makes_value {
            token
        } else {
            token.synthetic(Kind::Word, Keyword::JSON)
        });
        self.rest = after;
    }

    /// The values that MERGE inserts prune nothing, and each engine spells them its own way.
    fn merge_insert(&mut self, token: Token) {
        self.emit(token, &[Keyword::INSERT, Keyword::ROW]);
        self.drop_clause();
    }
}
