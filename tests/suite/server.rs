//! The language server, through the protocol on standard input and output.

use crate::support::*;
use lsp_server::Message;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::BufReader;
use std::process::Child;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;
use url::Url;

/// Only so that a server that hangs fails the test.
const PATIENCE: Duration = Duration::from_secs(120);

struct Editor {
    server: Child,
    messages: Receiver<Value>,
    /// The latest for each document.
    diagnostics: HashMap<String, Vec<Value>>,
    project: Project,
}

impl Editor {
    fn start(project: Project) -> Self {
        let mut server = binary(project.folder(), "server").spawn().unwrap();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            while let Ok(Some(message)) = Message::read(&mut output) {
                sender.send(json!(message)).ok();
            }
        });
        let mut editor = Self { server, messages, diagnostics: HashMap::new(), project };
        let answer = editor.ask("initialize", json!({ "capabilities": {} }));
        assert_eq!(answer["result"]["capabilities"]["hoverProvider"], true);
        editor.notify("initialized", json!({}));
        editor
    }

    fn uri(&self, name: &str) -> String {
        Url::from_file_path(self.project.path(name)).unwrap().into()
    }

    fn send(&mut self, message: Value) {
        let message: Message = serde_json::from_value(message).unwrap();
        message.write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": 1, "method": method, "params": params }));
        loop {
            let message = self.messages.recv_timeout(PATIENCE).expect("the server answers");
            match message["method"].as_str() {
                None => return message,
                Some("textDocument/publishDiagnostics") => {
                    let params = &message["params"];
                    let diagnostics = params["diagnostics"].as_array().unwrap().clone();
                    self.diagnostics.insert(params["uri"].as_str().unwrap().into(), diagnostics);
                }
                Some(_) => {}
            }
        }
    }

    fn open(&mut self, name: &str, text: &str) {
        let document =
            json!({ "uri": self.uri(name), "languageId": "sql", "version": 1, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    fn edit(&mut self, name: &str, text: &str) {
        let document = json!({ "uri": self.uri(name), "version": 2 });
        let params = json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
        self.notify("textDocument/didChange", params);
    }

    fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    fn write_on_disk(&mut self, name: &str, text: &str) {
        self.project.write(name, text);
        let changes = json!({ "changes": [{ "uri": self.uri(name), "type": 2 }] });
        self.notify("workspace/didChangeWatchedFiles", changes);
    }

    fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        // Messages are handled in order, so any answer comes after all that was due.
        assert_eq!(self.ask("test/unknown", json!({}))["error"]["code"], -32601);
        self.diagnostics[&self.uri(name)].clone()
    }

    fn rules(&mut self, name: &str) -> Value {
        self.diagnostics(name).iter().map(|diagnostic| diagnostic["code"].clone()).collect()
    }

    fn actions(&mut self, name: &str, range: Value) -> Value {
        let document = json!({ "uri": self.uri(name) });
        let params =
            json!({ "textDocument": document, "range": range, "context": { "diagnostics": [] } });
        self.ask("textDocument/codeAction", params)["result"].take()
    }

    fn hover(&mut self, name: &str, character: usize) -> Value {
        let position = json!({ "line": 0, "character": character });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "position": position });
        self.ask("textDocument/hover", params)["result"].take()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}

fn range(line: usize, start: usize, end: usize) -> Value {
    json!({ "start": { "line": line, "character": start }, "end": { "line": line, "character": end } })
}

#[test]
fn diagnostics_follow_the_unsaved_text() {
    let mut editor = Editor::start(Project::with_orders(&[("每日 a.sql", ONE_DAY)]));
    editor.open("每日 a.sql", FULL_SCAN);
    assert_eq!(editor.rules("每日 a.sql"), json!(["missing-partition-filter"]));
    editor.edit("每日 a.sql", ONE_DAY);
    assert_eq!(editor.rules("每日 a.sql"), json!([]));
    editor.edit("每日 a.sql", "select amount from orders where ds = '2024");
    assert_eq!(editor.rules("每日 a.sql"), json!(["unreadable-input"]));
    editor.close("每日 a.sql");
    assert_eq!(editor.rules("每日 a.sql"), json!([]));
}

#[test]
fn positions_count_utf16_units() {
    let mut editor = Editor::start(Project::with_orders(&[]));
    editor.open("new.sql", "-- 汇总\r\nselect '订单🚀' from orders;");
    assert_eq!(editor.diagnostics("new.sql")[0]["range"], range(1, 19, 25));
}

#[test]
fn a_fix_is_a_code_action_on_its_finding() {
    let mut editor = Editor::start(Project::copy_of(&repository("fixtures/cases/fixes/postgres")));
    editor.open("a.sql", "select '店🚀' from shops where extract(year from day) = 2024;");
    assert_eq!(editor.actions("a.sql", range(0, 0, 3)), json!([]));
    let action = &editor.actions("a.sql", range(0, 35, 35))[0];
    assert_eq!(action["kind"], "quickfix");
    let text = "day >= DATE '2024-01-01' and day < DATE '2025-01-01'";
    assert_eq!(
        action["edit"]["changes"][editor.uri("a.sql")],
        json!([{ "range": range(0, 30, 59), "newText": text }])
    );

    editor.edit("a.sql", "select 1 from shops where day = '2024-03-01' and id = 1 or id = 2;");
    assert_eq!(editor.actions("a.sql", range(0, 0, 60))[0]["isPreferred"], false);
}

#[test]
fn hover_gives_the_keys_and_the_verdict() {
    let mut editor = Editor::start(Project::with_orders(&[]));
    editor.open("a.sql", "select '🚀🚀🚀' from orders where ds = '20240105';");
    let hover = editor.hover("a.sql", 22);
    let text = hover["contents"]["value"].as_str().unwrap();
    assert!(text.contains("partitioned by ds") && text.contains("pruned"), "{text}");
    assert_eq!(hover["range"], range(0, 21, 27));
    assert_eq!(editor.hover("a.sql", 2), Value::Null);
    assert_eq!(editor.hover("a.sql", 9_999), Value::Null);
}

#[test]
fn a_change_to_ddl_refreshes_open_files() {
    let unpartitioned = "CREATE TABLE orders (amount DOUBLE);";
    let mut editor = Editor::start(Project::with_orders(&[]));
    editor.open("a.sql", FULL_SCAN);
    editor.open("ddl.sql", ORDERS);
    editor.edit("ddl.sql", unpartitioned);
    assert_eq!(editor.rules("a.sql"), json!([]));
    editor.close("ddl.sql");
    assert_eq!(editor.rules("a.sql"), json!(["missing-partition-filter"]));
    editor.write_on_disk("ddl.sql", unpartitioned);
    assert_eq!(editor.rules("a.sql"), json!([]));
}

#[test]
fn a_change_to_the_config_refreshes_open_files() {
    let mut editor = Editor::start(Project::with_orders(&[]));
    editor.open("a.sql", FULL_SCAN);
    assert_eq!(editor.diagnostics("a.sql")[0]["severity"], 1);
    editor.write_on_disk("prunelint.toml", "rules.missing-partition-filter = \"warning\"");
    assert_eq!(editor.diagnostics("a.sql")[0]["severity"], 2);
    editor.write_on_disk("prunelint.toml", "engin = \"hive\"");
    assert!(editor.diagnostics("a.sql")[0]["message"].as_str().unwrap().contains("engin"));
    editor.write_on_disk("prunelint.toml", "exclude = [\"a.sql\"]");
    assert_eq!(editor.rules("a.sql"), json!([]));
}

#[test]
fn it_exits_cleanly_when_asked() {
    let mut editor = Editor::start(Project::with_orders(&[]));
    assert_eq!(editor.ask("shutdown", Value::Null).get("error"), None);
    editor.notify("exit", Value::Null);
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));
}

fn framed(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// The answers to a whole session that is sent at once, and its exit status.
fn session(project: &Project, bodies: &[&str]) -> (Vec<Value>, Option<i32>) {
    let start = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"capabilities":{}}}"#;
    let run = project
        .pipe("server", &[&[start], bodies].concat().into_iter().map(framed).collect::<String>());
    let bodies = run
        .stdout
        .split("Content-Length")
        .skip(2)
        .map(|part| part.split_once("\r\n\r\n").unwrap().1);
    (bodies.map(|body| serde_json::from_str(body).unwrap()).collect(), run.status)
}

const SHUTDOWN: &str = r#"{"jsonrpc":"2.0","id":1,"method":"shutdown"}"#;
const EXIT: &str = r#"{"jsonrpc":"2.0","method":"exit"}"#;

#[test]
fn it_outlives_bad_json_and_lone_surrogates() {
    let project = Project::with_orders(&[]);
    let uri = Url::from_file_path(project.path("query.sql")).unwrap();
    let open = format!(
        r#"{{"jsonrpc":"2.0","method":"textDocument/didOpen","params":{{"textDocument":{{"uri":"{uri}","text":"select '\ud800' from orders"}}}}}}"#
    );
    let (answers, status) = session(&project, &["{not json", &open, SHUTDOWN, EXIT]);
    assert_eq!(answers[0]["error"]["code"], -32700);
    assert_eq!(answers[1]["params"]["diagnostics"][0]["code"], "missing-partition-filter");
    assert_eq!(status, Some(0));
}

#[test]
fn it_refuses_requests_after_shutdown_and_fails_without_one() {
    let project = Project::with_orders(&[]);
    let late = r#"{"jsonrpc":"2.0","id":2,"method":"textDocument/hover","params":{}}"#;
    let (answers, status) = session(&project, &[SHUTDOWN, late, EXIT]);
    assert_eq!((&answers[1]["error"]["code"], status), (&json!(-32600), Some(0)));
    assert_eq!(session(&project, &[EXIT]).1, Some(1));
}

#[test]
fn rapid_edits_are_checked_together() {
    const EDITS: usize = 200;
    let project = Project::with_orders(&[]);
    let uri = Url::from_file_path(project.path("query.sql")).unwrap();
    let edit = |text: String| {
        let params = json!({ "textDocument": { "uri": uri.as_str() }, "contentChanges": [{ "text": text }] });
        json!({ "jsonrpc": "2.0", "method": "textDocument/didChange", "params": params })
            .to_string()
    };
    let edits: Vec<_> =
        (1..EDITS).map(|_| ONE_DAY.repeat(100)).chain([FULL_SCAN.into()]).map(edit).collect();
    let bodies: Vec<_> = edits.iter().map(String::as_str).chain([SHUTDOWN, EXIT]).collect();
    let (answers, _) = session(&project, &bodies);
    let published: Vec<_> =
        answers.iter().filter_map(|own| own["params"]["diagnostics"].as_array()).collect();
    assert!(published.len() < EDITS);
    assert_eq!(published.last().unwrap().len(), 1);
}
