//! Finds the SQL that a shell script gives to a database client. Nothing is executed.

use super::{Contents, Format, Reader, Search, Surroundings, ensure_text};
use crate::catalog;
use crate::engine::{Dialect, Engine};
use crate::files::has_extension;
use crate::source::{Failure, File, MAX_BYTES, Mapped, Provenance, Script};
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::LazyLock;
use tree_sitter::{Node, Parser};

/// Commands that run the rest of their arguments.
const WRAPPERS: [&str; 9] =
    ["sudo", "nohup", "time", "timeout", "exec", "env", "nice", "docker", "kubectl"];
const MAX_DEPTH: usize = 1000;
const MAX_REPLACED: usize = 256;

pub(super) const FORMAT: Format = Format {
    fits: |path| has_extension(path, &["sh", "bash"]),
    open: |_| Ok(Box::new(ShellScripts)),
};

struct ShellScripts;

impl Reader for ShellScripts {
    fn read(&self, file: &Arc<File>, around: &Surroundings) -> Result<Option<Contents>, Failure> {
        ensure_text(file)?;
        let script =
            |(sql, engine)| Script::filled(file, Some(sql), engine, &around.settings.variables);
        let scripts = commands(&file.text)?.into_iter().map(script).collect::<Result<_, _>>()?;
        Ok(Some(Contents { scripts, comment: Some("#"), ..Contents::default() }))
    }

    fn search(&self) -> Option<Search> {
        Some(|text, _| catalog::mentions(text, Dialect::Hive))
    }
}

fn commands(text: &str) -> Result<Vec<(Mapped, &'static Engine)>, Failure> {
    let mut clients = Engine::all().flat_map(|engine| engine.commands.keys());
    if !clients.any(|client| text.contains(client.as_str())) {
        return Ok(Vec::new());
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the library");
    // The grammar knows no carriage return, and a blank keeps every offset.
    let tree = parser.parse(text.replace("\\\r\n", " \\\n").replace('\r', " "), None);
    let tree = tree.expect("a language is set");
    let mut shell = Shell { text, mentions: mentions(text), ..Shell::default() };
    shell.walk(tree.root_node(), 0)?;
    Ok(shell.found)
}

#[derive(Default)]
struct Shell<'a> {
    text: &'a str,
    /// Each value with the place of its assignment.
    variables: FxHashMap<&'a str, (Mapped, usize)>,
    /// SQL that a branch replaced before it was run. It is what runs if that branch is not taken.
    replaced: Vec<(&'a str, Mapped)>,
    /// The variables that were expanded since they were last assigned.
    expanded: FxHashSet<&'a str>,
    /// Parts of a query that were last assigned by adding to them. A loop may add any number.
    growing: FxHashSet<&'a str>,
    open_branches: usize,
    mentions: FxHashMap<&'a str, usize>,
    /// What the script has written to each path.
    files: FxHashMap<String, Mapped>,
    found: Vec<(Mapped, &'static Engine)>,
    size: usize,
}

/// How often each name is assigned or expanded.
fn mentions(text: &str) -> FxHashMap<&str, usize> {
    static MENTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\$\{?[!#]?(\w+)|(\w+)\+?=").expect("valid"));
    let mut counts = FxHashMap::default();
    for mention in MENTION.captures_iter(text) {
        *counts.entry(mention.extract::<1>().1[0]).or_default() += 1;
    }
    counts
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    children(node).into_iter().find(|child| child.kind() == kind)
}

fn arguments(command: Node) -> Vec<Node> {
    command.children_by_field_name("argument", &mut command.walk()).collect()
}

/// SQL has blanks. A name, a date or a path has none.
fn is_prose(value: &Mapped) -> bool {
    value.text.contains(char::is_whitespace)
}

impl<'a> Shell<'a> {
    fn source(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn walk(&mut self, node: Node, depth: usize) -> Result<(), Failure> {
        if depth > MAX_DEPTH {
            let reason = format!("it is nested more than {MAX_DEPTH} levels deep");
            return Err(Failure::new(node.start_byte()..node.start_byte(), reason));
        }
        if node.kind() == "for_statement"
            && let Some(variable) = node.child_by_field_name("variable")
        {
            self.variables.remove(self.source(variable));
        }
        let is_choice = usize::from(matches!(node.kind(), "if_statement" | "case_statement"));
        self.open_branches += is_choice;
        for child in children(node) {
            self.walk(child, depth + 1)?;
        }
        self.open_branches -= is_choice;
        match node.kind() {
            "variable_assignment" => self.assign(node),
            "command" => self.command_each_way(node),
            "redirected_statement" => {
                let mut written = self.written_file(node);
                written.iter_mut().for_each(|(_, text)| text.unsettle());
                self.files.extend(written);
            }
            // A value chosen by a branch is not known after it.
            "if_statement" | "case_statement" | "while_statement" | "for_statement" => {
                let branch = node.byte_range();
                let is_loop = is_choice == 0;
                self.variables.retain(|name, (value, at)| {
                    let is_unfinished = is_loop && self.growing.contains(name);
                    !branch.contains(at) || is_prose(value) && !is_unfinished
                });
            }
            _ => {}
        }
        if self.size > MAX_BYTES {
            return Err(Failure::too_large(node.start_byte()..node.start_byte()));
        }
        Ok(())
    }

    fn assign(&mut self, node: Node) {
        let Some(name) = node.child_by_field_name("name") else { return };
        let was_run = self.expanded.remove(self.source(name));
        let mut value = Mapped::default();
        if self.text[name.end_byte()..].starts_with("+=") {
            self.variable(self.source(name), name, &mut value);
        }
        if let Some(word) = node.child_by_field_name("value") {
            self.expand(word, &mut value);
        }
        let name = self.source(name);
        let is_extended = self.expanded.remove(name);
        let was_used = was_run || is_extended;
        if is_extended && !value.text.to_lowercase().contains("select") {
            self.growing.insert(name);
        } else {
            self.growing.remove(name);
        }
        self.unsettle_unless_private(name, node, &mut value);
        let old = self.variables.insert(name, (value, node.start_byte()));
        if self.open_branches == 0 {
            self.replaced.retain(|(own, _)| *own != name || was_used);
        } else if !was_used && self.replaced.len() < MAX_REPLACED {
            self.replaced.extend(old.filter(|(old, _)| is_prose(old)).map(|(old, _)| (name, old)));
        }
    }

    /// Text that is always assigned, and then used once, is as good as written where it is used.
    fn unsettle_unless_private(&self, name: &str, assignment: Node, value: &mut Mapped) {
        let is_always_run = assignment.parent().is_some_and(|parent| parent.kind() == "program");
        if !is_always_run || self.mentions.get(name) != Some(&2) {
            value.unsettle();
        }
    }

    /// Reads a command again for each other value that its variables may have.
    fn command_each_way(&mut self, node: Node) {
        let (before, used) = (self.found.len(), std::mem::take(&mut self.expanded));
        self.command(node);
        let runs_sql = self.found.len() > before;
        let others: Vec<_> = self
            .replaced
            .extract_if(.., |(name, _)| runs_sql && self.expanded.contains(name))
            .collect();
        for (name, value) in others {
            let current = self.variables.insert(name, (value, node.start_byte()));
            self.command(node);
            self.variables.extend(current.map(|current| (name, current)));
        }
        // Printing a query does not use it up.
        let expanded = std::mem::replace(&mut self.expanded, used);
        if runs_sql {
            self.expanded.extend(expanded);
        }
    }

    fn command(&mut self, node: Node) {
        let Some(name) = node.child_by_field_name("name") else { return };
        if self.source(name) == "read" {
            let Some(variable) = arguments(node).pop() else { return };
            match self.input(node) {
                Some(mut text) => {
                    text.unsettle();
                    self.variables.insert(self.source(variable), (text, node.start_byte()))
                }
                None => self.variables.remove(self.source(variable)),
            };
            return;
        }
        let words: Vec<_> =
            [name].into_iter().chain(arguments(node)).map(|w| self.word(w)).collect();
        let is_wrapped = WRAPPERS.contains(&words[0].text.as_str());
        let candidates = words.iter().enumerate().take(if is_wrapped { words.len() } else { 1 });
        let mut clients = candidates.filter_map(|(at, word)| Some((at, client(&word.text)?)));
        // The last one, since in `sudo -u hive beeline` the first is a user.
        let Some((at, (engine, options))) = clients.next_back() else { return };
        let mut given = sql_arguments(&words[at..], options);
        if given.is_empty() {
            let file =
                words[at..].iter().find_map(|word| self.files.get(word.text.rsplit('=').next()?));
            given.extend(file.cloned().or_else(|| self.input(node)));
        }
        self.found.extend(given.into_iter().map(|sql| (sql, engine)));
    }

    /// The path and text of `cat > path <<END` or `echo .. > path`.
    fn written_file(&mut self, statement: Node) -> Option<(String, Mapped)> {
        let holders = [Some(statement), child(statement, "heredoc_redirect")];
        let redirect =
            holders.into_iter().flatten().find_map(|holder| child(holder, "file_redirect"))?;
        self.source(redirect).strip_prefix('>').filter(|rest| !rest.starts_with(['>', '&']))?;
        let path = self.word(redirect.child_by_field_name("destination")?).text;
        Some((path, self.output(statement)?))
    }

    /// What a command reads: a here-document, a here-string or the command piped into it.
    fn input(&mut self, command: Node) -> Option<Mapped> {
        let parent = command.parent()?;
        let is_last = parent.kind() != "redirected_statement" && command.next_sibling().is_none();
        let outer = if is_last { parent.parent()? } else { parent };
        for holder in [command, outer] {
            if let Some(string) = child(holder, "herestring_redirect") {
                return Some(self.word(string.named_child(0)?));
            }
            if let Some(document) = child(holder, "heredoc_redirect") {
                return self.document(document);
            }
        }
        match (parent.kind(), command.prev_named_sibling()) {
            ("pipeline", Some(previous)) => self.output(previous),
            ("pipeline", None) => self.document(parent.parent()?),
            _ => None,
        }
    }

    /// What `echo` or `cat` prints.
    fn output(&mut self, node: Node) -> Option<Mapped> {
        let command = node.child_by_field_name("body").unwrap_or(node);
        match self.source(command.child_by_field_name("name")?) {
            "cat" => self.input(command),
            "echo" => Some(self.word(arguments(command).pop()?)).filter(is_prose),
            _ => None,
        }
    }

    fn document(&mut self, redirect: Node) -> Option<Mapped> {
        let (start, body) = (child(redirect, "heredoc_start")?, child(redirect, "heredoc_body")?);
        let mut text = Mapped::default();
        if self.source(start).contains(['\'', '"', '\\']) {
            text.push(self.source(body), body.byte_range(), Provenance::Literal);
        } else {
            self.interpolate(body, body.byte_range(), &mut text);
        }
        Some(text)
    }

    fn word(&mut self, node: Node) -> Mapped {
        let mut word = Mapped::default();
        self.expand(node, &mut word);
        word
    }

    fn expand(&mut self, node: Node, into: &mut Mapped) {
        let range = node.byte_range();
        let inside = range.start + 1..range.end.saturating_sub(1).max(range.start + 1);
        match node.kind() {
            "string" => self.interpolate(node, inside, into),
            "raw_string" => {
                into.push(
                    self.text.get(inside.clone()).unwrap_or_default(),
                    inside,
                    Provenance::Quoted,
                );
            }
            "concatenation" | "command_name" => {
                children(node).into_iter().for_each(|part| self.expand(part, into));
            }
            "word" | "number" => self.unescape(range, Provenance::Quoted, into),
            _ => {
                // The grammar counts the blanks before an expansion in a string as part of it.
                let written = self.source(node).trim_start();
                self.unescape(range.start..range.end - written.len(), Provenance::Literal, into);
                let name = written.trim_start_matches(['$', '{']).trim_end_matches('}');
                let printed =
                    if node.kind() == "command_substitution" { node.named_child(0) } else { None };
                match printed.and_then(|command| self.output(command)) {
                    Some(text) => into.append(&text),
                    None => self.variable(name, node, into),
                }
            }
        }
    }

    fn interpolate(&mut self, node: Node, range: Range<usize>, into: &mut Mapped) {
        let mut done = range.start;
        for part in children(node).into_iter().filter(|part| !part.kind().ends_with("content")) {
            self.unescape(done..part.start_byte(), Provenance::Literal, into);
            self.expand(part, into);
            done = part.end_byte();
        }
        self.unescape(done..range.end, Provenance::Literal, into);
    }

    fn unescape(&self, range: Range<usize>, provenance: Provenance, into: &mut Mapped) {
        let text = self.text.get(range.clone()).unwrap_or_default();
        let (mut done, mut escaped) = (0, None);
        let mut keep = |part: Range<usize>| {
            into.push(
                &text[part.clone()],
                range.start + part.start..range.start + part.end,
                provenance,
            );
        };
        for (at, _) in text.match_indices('\\') {
            if escaped != Some(at) && text[at + 1..].starts_with(['$', '`', '"', '\\', '\n', '\r'])
            {
                keep(done..at);
                (done, escaped) = (at + 1, Some(at + 1));
            }
        }
        keep(done..text.len());
    }

    /// SQL in a variable is reported where it was written, and a short value where it is used.
    fn variable(&mut self, name: &str, node: Node, into: &mut Mapped) {
        let used = node.end_byte() - self.source(node).trim_start().len()..node.end_byte();
        self.expanded.extend(self.variables.get_key_value(name).map(|(name, _)| *name));
        match self.variables.get(name) {
            Some(_) if self.size > MAX_BYTES => {}
            Some((value, _)) => {
                self.size += value.text.len();
                if is_prose(value) {
                    into.append(value);
                } else {
                    into.generate(&value.text, used);
                }
            }
            None if name.chars().all(|c| c.is_alphanumeric() || c == '_') => {
                into.generate(&format!("${{{name}}}"), used);
            }
            None => into.generate(&format!("${{value_{}}}", used.start), used),
        }
    }
}

/// The engine that a command runs SQL on, and the options that take the SQL.
fn client(word: &str) -> Option<(&'static Engine, &'static [String])> {
    let path = word.split_whitespace().next()?;
    let program = path.rsplit('/').next()?.trim_matches(['$', '{', '}']).to_lowercase();
    Engine::all().find_map(|engine| Some((engine, engine.commands.get(&program)?.as_slice())))
}

fn sql_arguments(words: &[Mapped], options: &[String]) -> Vec<Mapped> {
    let mut found = Vec::new();
    for (at, word) in words.iter().enumerate() {
        // A variable may hold the client and its options together.
        let last = if at == 0 {
            word.text.split_whitespace().last().unwrap_or_default()
        } else {
            &word.text
        };
        for option in options {
            let is_bundled = option.len() == 2
                && last.strip_prefix('-').is_some_and(|flags| {
                    flags.len() <= 5 && flags.ends_with(&option[1..]) && !flags.starts_with('-')
                });
            if last == option && !option.starts_with('-') {
                let operands = words[at + 1..].iter().filter(|word| !word.text.starts_with("--"));
                found.extend(operands.rev().find(|word| is_prose(word)).cloned());
            } else if last == option || is_bundled {
                found.extend(words.get(at + 1).filter(|next| is_prose(next)).cloned());
            } else if let Some(rest) = word.text.strip_prefix(option)
                && is_prose(word)
                && option.starts_with('-')
            {
                let mut sql = Mapped::default();
                sql.copy(
                    word,
                    word.text.len() - rest.trim_start_matches('=').len()..word.text.len(),
                );
                found.push(sql);
            }
        }
    }
    found
}
