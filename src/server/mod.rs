//! The language server: diagnostics, fixes and hover, on unsaved text.

mod protocol;
mod workspace;

use crate::lint::Goal;
use crate::report;
use anyhow::Result;
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use protocol::{diagnostic, offset, path_of, range};
use serde_json::{Value, json};
use std::path::Path;
use workspace::Workspace;

pub(crate) fn serve(folder: &Path) -> Result<()> {
    let (connection, threads) = Connection::stdio();
    let capabilities = json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "hoverProvider": true,
    });
    let client = connection.initialize(capabilities)?;
    let server = Server { connection, workspace: Workspace::new(folder) };
    if client["capabilities"]["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true {
        let watchers = json!({ "watchers": [{ "globPattern": "**/*.{sql,hql,osql,ms,ddl,cql,sh,bash,json,csv,toml,yml,yaml}" }] });
        let registration = json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": watchers });
        server.send(Request::new(
            0.into(),
            "client/registerCapability".into(),
            json!({ "registrations": [registration] }),
        ))?;
    }
    crate::with_threads(move || server.run())?;
    Ok(threads.join()?)
}

struct Server {
    connection: Connection,
    workspace: Workspace,
}

impl Server {
    fn send(&self, message: impl Into<Message>) -> Result<()> {
        Ok(self.connection.sender.send(message.into())?)
    }

    fn run(mut self) -> Result<()> {
        while let Ok(message) = self.connection.receiver.recv() {
            match message {
                Message::Request(request) if self.connection.handle_shutdown(&request)? => break,
                Message::Request(request) => {
                    let response = self.answer(request);
                    self.send(response)?;
                }
                Message::Notification(notification) => self.notice(&notification)?,
                Message::Response(_) => {}
            }
        }
        Ok(())
    }

    fn notice(&mut self, Notification { method, params }: &Notification) -> Result<()> {
        let document = &params["textDocument"];
        let changes = params["contentChanges"].as_array().and_then(|changes| changes.last());
        let stale = match (method.as_str(), path_of(&document["uri"])) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(path)) => {
                let text = changes.unwrap_or(document)["text"].as_str().unwrap_or_default();
                self.workspace.edit(&path, &document["uri"], text)
            }
            ("textDocument/didClose", Some(path)) => {
                self.publish(&document["uri"], Vec::new())?;
                self.workspace.close(&path)
            }
            ("textDocument/didSave", Some(path)) => self.workspace.changed_on_disk(&[path]),
            ("workspace/didChangeWatchedFiles", _) => {
                let changes = params["changes"].as_array().into_iter().flatten();
                self.workspace.changed_on_disk(
                    &changes.filter_map(|change| path_of(&change["uri"])).collect::<Vec<_>>(),
                )
            }
            _ => Vec::new(),
        };
        stale.iter().try_for_each(|path| self.refresh(path))
    }

    fn refresh(&mut self, path: &Path) -> Result<()> {
        let findings = self.workspace.findings(path);
        let Some(document) = self.workspace.document(path) else { return Ok(()) };
        match findings {
            Ok(findings) => self.publish(&document.uri, findings.iter().map(diagnostic).collect()),
            // Where the config is broken nothing is checked, and that must not look like a pass.
            Err(error) => {
                let start = crate::source::Place::new(&document.file, 0..0);
                let failure = json!({ "range": range(&start), "severity": 1, "source": "prunelint", "message": format!("{error:#}") });
                self.publish(&document.uri, vec![failure])
            }
        }
    }

    fn publish(&self, uri: &Value, diagnostics: Vec<Value>) -> Result<()> {
        self.send(Notification::new(
            "textDocument/publishDiagnostics".into(),
            json!({ "uri": uri, "diagnostics": diagnostics }),
        ))
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let result = match method.as_str() {
            "textDocument/codeAction" => self.actions(&params),
            "textDocument/hover" => self.hover(&params),
            _ => {
                return Response::new_err(
                    id,
                    ErrorCode::MethodNotFound as i32,
                    format!("prunelint does not handle {method}"),
                );
            }
        };
        Response::new_ok(id, result)
    }

    fn actions(&mut self, params: &Value) -> Option<Value> {
        let uri = &params["textDocument"]["uri"];
        let findings = self.workspace.findings(&path_of(uri)?).ok()?;
        let actions = findings.iter().filter_map(|finding| {
            let (fix, place) = (finding.fix.as_ref()?, &finding.place);
            let [start, end] = ["start", "end"].map(|end| offset(&place.file, &params["range"][end]));
            (start <= place.range.end && place.range.start <= end).then_some(())?;
            let edits = fix.edits.iter().map(|edit| {
let replaced = crate::source::Place::new(&place.file, edit.range.clone());
json!({ "range": range(&replaced), "newText": edit.text })
});
            Some(json!({
                "title": format!("{}{}", fix.title, if fix.is_safe { "" } else { " (may change the result)" }),
                "kind": "quickfix",
                "isPreferred": fix.is_safe,
                "diagnostics": [diagnostic(finding)],
                "edit": { "changes": { uri.as_str()?: edits.collect::<Value>() } },
            }))
        });
        Some(actions.collect())
    }

    fn hover(&mut self, params: &Value) -> Option<Value> {
        let (project, file) =
            self.workspace.project(&path_of(&params["textDocument"]["uri"])?).ok()??;
        let at = offset(&file, &params["position"]);
        let mut scans = project.lint(&file, Goal::Explanation).scans;
        scans.retain(|scan| (scan.place.range.start..=scan.place.range.end).contains(&at));
        let descriptions = scans.iter().map(|scan| {
            let assumed = if scan.is_assumed { "assumed to be " } else { "" };
            let amount = report::partitions(&scan.cost)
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
        });
        let text = descriptions.collect::<Vec<_>>().join("\n\n");
        Some(
            json!({ "contents": { "kind": "plaintext", "value": text }, "range": range(&scans.first()?.place) }),
        )
    }
}
