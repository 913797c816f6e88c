//! The language server: diagnostics, fixes and hover, on unsaved text.

mod protocol;
mod transport;
mod workspace;

use crate::analysis::ScanReport;
use crate::report;
use crate::source::Place;
use anyhow::Result;
use protocol::{
    ActionParams, CodeAction, Diagnostic, Diagnostics, DocumentParams, ErrorCode, Hover,
    HoverParams, Uri, WatchedParams,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use transport::Message;
use workspace::Workspace;

/// Returns the exit status, which is 0 only after a `shutdown`.
pub(crate) fn serve(folder: &Path) -> Result<u8> {
    let (sender, messages) = channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(message) = transport::read(&mut input)
            && sender.send(message).is_ok()
        {}
    });
    let server = Server {
        workspace: Workspace::new(folder),
        phase: Phase::Starting,
        may_watch: false,
        stale: Vec::new(),
    };
    crate::with_threads(move || server.run(&messages))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

struct Server {
    workspace: Workspace,
    phase: Phase,
    may_watch: bool,
    /// The documents whose diagnostics are out of date.
    stale: Vec<PathBuf>,
}

type Answer = Result<Value, (ErrorCode, String)>;

fn respond(id: &Value, answer: Answer) -> io::Result<()> {
    transport::write(&match answer {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err((code, text)) => {
            json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code as i32, "message": text } })
        }
    })
}

fn publish(uri: &Uri, diagnostics: Vec<Diagnostic>) -> io::Result<()> {
    let (method, params) = ("textDocument/publishDiagnostics", Diagnostics { uri, diagnostics });
    transport::write(&json!({ "jsonrpc": "2.0", "method": method, "params": params }))
}

fn typed<P: DeserializeOwned, R: Serialize>(params: Value, handle: impl FnOnce(P) -> R) -> Answer {
    let params =
        from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))?;
    Ok(json!(handle(params)))
}

impl Server {
    fn run(mut self, messages: &Receiver<serde_json::Result<Message>>) -> Result<u8> {
        loop {
            // Edits that have piled up are all taken in before any is checked.
            let message = match messages.try_recv() {
                Ok(message) => Ok(message),
                Err(_) => self.refresh().map(|()| messages.recv())?,
            };
            match message {
                Err(_) => break,
                Ok(Err(error)) => {
                    respond(&Value::Null, Err((ErrorCode::Parse, error.to_string())))?
                }
                Ok(Ok(Message { method: Some(method), .. })) if method == "exit" => break,
                Ok(Ok(Message { id: Some(id), method: Some(method), params })) => {
                    self.refresh()?;
                    respond(&id, self.answer(&method, params))?;
                }
                Ok(Ok(Message { method: Some(method), params, .. }))
                    if self.phase == Phase::Serving =>
                {
                    self.notice(&method, params)?;
                }
                Ok(Ok(_)) => {}
            }
        }
        Ok(u8::from(self.phase != Phase::ShutDown))
    }

    fn answer(&mut self, method: &str, params: Value) -> Answer {
        match (self.phase, method) {
            (Phase::Starting, "initialize") => Ok(self.initialize(&params)),
            (Phase::Starting, _) => {
                Err((ErrorCode::NotInitialized, "`initialize` comes first".into()))
            }
            (Phase::ShutDown, _) => {
                Err((ErrorCode::InvalidRequest, "the server is shut down".into()))
            }
            (_, "shutdown") => {
                self.phase = Phase::ShutDown;
                Ok(Value::Null)
            }
            (_, "textDocument/codeAction") => typed(params, |params| self.actions(&params)),
            (_, "textDocument/hover") => typed(params, |params| self.hover(&params)),
            _ => Err((ErrorCode::MethodNotFound, format!("prunelint does not handle {method}"))),
        }
    }

    fn initialize(&mut self, client: &Value) -> Value {
        self.phase = Phase::Serving;
        self.may_watch = client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"]
            == true;
        json!({ "capabilities": {
            "positionEncoding": "utf-16",
            "textDocumentSync": { "openClose": true, "change": 1, "save": true },
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
            "hoverProvider": true,
        }})
    }

    /// A notification cannot be answered, so one that is malformed is dropped.
    fn notice(&mut self, method: &str, params: Value) -> io::Result<()> {
        let stale = match method {
            "initialized" if self.may_watch => return watch_files(),
            "workspace/didChangeWatchedFiles" => {
                let Ok(WatchedParams { changes }) = from_value(params) else { return Ok(()) };
                self.workspace
                    .changed_on_disk(changes.iter().filter_map(|change| change.uri.path()))
            }
            _ => {
                let Ok(DocumentParams { text_document, mut content_changes }) = from_value(params)
                else {
                    return Ok(());
                };
                let (uri, text) = (
                    text_document.uri,
                    content_changes.pop().map_or(text_document.text, |own| own.text),
                );
                let Some(path) = uri.path() else { return Ok(()) };
                match method {
                    "textDocument/didOpen" | "textDocument/didChange" => {
                        self.workspace.edit(&path, uri, text)
                    }
                    "textDocument/didClose" => {
                        publish(&uri, Vec::new()).map(|()| self.workspace.close(&path))?
                    }
                    "textDocument/didSave" => self.workspace.changed_on_disk([path].into_iter()),
                    _ => Vec::new(),
                }
            }
        };
        for path in stale {
            if !self.stale.contains(&path) {
                self.stale.push(path);
            }
        }
        Ok(())
    }

    fn refresh(&mut self) -> io::Result<()> {
        for path in std::mem::take(&mut self.stale) {
            let findings = self.workspace.findings(&path);
            let Some(document) = self.workspace.document(&path) else { continue };
            let diagnostics = match findings {
                Ok(findings) => findings.iter().map(Diagnostic::from).collect(),
                // Where the config is broken nothing is checked, and that must not look like a pass.
                Err(error) => {
                    vec![Diagnostic::error(&Place::new(&document.file, 0..0), format!("{error:#}"))]
                }
            };
            publish(&document.uri, diagnostics)?;
        }
        Ok(())
    }

    fn actions(
        &mut self,
        ActionParams { text_document, range }: &ActionParams,
    ) -> Option<Vec<CodeAction>> {
        let findings = self.workspace.findings(&text_document.uri.path()?).ok()?;
        let touched = findings.iter().filter(|finding| {
            let Place { file, range: own } = &finding.place;
            range.start.offset(file) <= own.end && own.start <= range.end.offset(file)
        });
        Some(
            touched.filter_map(|finding| CodeAction::fixing(finding, &text_document.uri)).collect(),
        )
    }

    fn hover(&mut self, params: &HoverParams) -> Option<Hover> {
        let (project, file) = self.workspace.project(&params.text_document.uri.path()?).ok()??;
        let (at, mut scans) = (params.position.offset(&file), project.scans(&file));
        scans.retain(|scan| (scan.place.range.start..=scan.place.range.end).contains(&at));
        Some(Hover::plain(
            &scans.first()?.place,
            scans.iter().map(describe).collect::<Vec<_>>().join("\n\n"),
        ))
    }
}

fn watch_files() -> io::Result<()> {
    let watchers =
        [json!({ "globPattern": "**/*.{sql,hql,osql,ms,ddl,cql,sh,bash,json,csv,toml,yml,yaml}" })];
    let method = "workspace/didChangeWatchedFiles";
    let registrations =
        [json!({ "id": "files", "method": method, "registerOptions": { "watchers": watchers } })];
    let params = json!({ "registrations": registrations });
    transport::write(
        &json!({ "jsonrpc": "2.0", "id": 0, "method": "client/registerCapability", "params": params }),
    )
}

fn describe(scan: &ScanReport) -> String {
    let assumed = if scan.is_assumed { "assumed to be " } else { "" };
    let amount = report::partitions(&scan.cost.reading)
        .map(|amount| format!(": {amount}"))
        .unwrap_or_default();
    let conditions: String =
        scan.conditions.iter().map(|(sql, _, fate)| format!("\n  {sql}: {fate}")).collect();
    format!(
        "{} is {assumed}partitioned by {}\n{}{amount}{conditions}",
        scan.table,
        scan.keys,
        scan.verdict.name()
    )
}
