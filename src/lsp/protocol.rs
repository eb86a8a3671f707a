//! Reads messages, answers requests, and keeps to the protocol's life cycle.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use gen_lsp_types as lsp;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::documents::Encoding;
use super::session::Session;
use super::{actions, hover};

type Failure = (ErrorCode, String);

#[derive(Default)]
struct Server {
    session: Option<Session>,
    can_watch: bool,
    is_shut_down: bool,
}

/// Serves standard input and output. False if the client left without asking for a shutdown.
pub(crate) fn serve() -> io::Result<bool> {
    let (sender, receiver) = mpsc::channel();
    // The library's own reader ends at the first malformed message.
    std::thread::spawn(move || {
        loop {
            match Message::read(&mut io::stdin().lock()) {
                Ok(Some(message)) => drop(sender.send(Some(message))),
                Err(error) if error.kind() == ErrorKind::InvalidData => drop(sender.send(None)),
                Ok(None) | Err(_) => return,
            }
        }
    });
    let mut server = Server::default();
    let mut queue = VecDeque::new();
    loop {
        queue.extend(receiver.try_iter());
        // Checking waits until the queue is empty, so a burst of keystrokes costs one check.
        if queue.is_empty() {
            server.publish()?;
            let Ok(next) = receiver.recv() else { return Ok(server.is_shut_down) };
            queue.push_back(next);
            continue;
        }
        match queue.pop_front().flatten() {
            Some(Message::Request(request)) => {
                let id = request.id.clone();
                let is_cancelled = queue.iter().flatten().any(|later| cancels(later, &id));
                let result = if is_cancelled {
                    Err((ErrorCode::RequestCanceled, "cancelled".into()))
                } else {
                    guarded(|| server.answer(request))
                };
                send(result.map_or_else(
                    |(code, message)| Response::new_err(id.clone(), code as i32, message),
                    |value| Response::new_ok(id.clone(), value),
                ))?;
            }
            Some(Message::Notification(notification)) if notification.method == "exit" => {
                return Ok(server.is_shut_down);
            }
            Some(Message::Notification(notification))
                if notification.method == "initialized" && server.can_watch =>
            {
                send(watch_request())?
            }
            Some(Message::Notification(notification)) => {
                let method = notification.method.clone();
                if let Err((_, message)) = guarded(|| server.note(notification)) {
                    log(&format!("{method}: {message}"))?;
                }
            }
            Some(Message::Response(_)) => {}
            None => log("a message that is not valid JSON-RPC was skipped")?,
        }
    }
}

fn send(message: impl Into<Message>) -> io::Result<()> {
    message.into().write(&mut io::stdout().lock())
}

fn log(message: &str) -> io::Result<()> {
    send(Notification::new("window/logMessage".into(), json!({ "type": 1, "message": message })))
}

/// A fault in one request must not end the editor's session.
fn guarded<T>(run: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|_| {
        Err((ErrorCode::InternalError, "tfsnag failed on this; its log has the cause".into()))
    })
}

fn cancels(message: &Message, id: &RequestId) -> bool {
    matches!(message, Message::Notification(it) if it.method == "$/cancelRequest" && it.params["id"] == json!(id))
}

fn parameters<T: DeserializeOwned>(params: Value) -> Result<T, Failure> {
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn watch_request() -> Request {
    let patterns =
        ["**/*.{tf,tofu,tfvars,json,toml,tpl,tftpl}", "**/.terraform.lock.hcl", "**/.tfsnag.toml"];
    let options = json!({ "watchers": patterns.map(|pattern| json!({ "globPattern": pattern })) });
    let registration = json!({ "id": "files", "method": "workspace/didChangeWatchedFiles", "registerOptions": options });
    Request::new(
        "watch".to_owned().into(),
        "client/registerCapability".into(),
        json!({ "registrations": [registration] }),
    )
}

impl Server {
    fn answer(&mut self, Request { method, params, .. }: Request) -> Result<Value, Failure> {
        match (method.as_str(), &mut self.session) {
            _ if self.is_shut_down => {
                Err((ErrorCode::InvalidRequest, "the server is shut down".into()))
            }
            ("initialize", None) => Ok(self.initialize(&params)),
            ("initialize", Some(_)) => {
                Err((ErrorCode::InvalidRequest, "the server is already initialized".into()))
            }
            (_, None) => Err((
                ErrorCode::ServerNotInitialized,
                "the first request must be initialize".into(),
            )),
            ("shutdown", _) => {
                (self.is_shut_down, self.session) = (true, None);
                Ok(Value::Null)
            }
            ("textDocument/hover", Some(session)) => {
                Ok(json!(hover::answer(session, &parameters(params)?)))
            }
            ("textDocument/codeAction", Some(session)) => {
                Ok(json!(actions::answer(session, &parameters(params)?)))
            }
            _ => Err((ErrorCode::MethodNotFound, format!("{method} is not supported"))),
        }
    }

    /// Reads only the capabilities that matter, so that an odd one elsewhere does no harm.
    fn initialize(&mut self, params: &Value) -> Value {
        let capabilities = &params["capabilities"];
        let offered = capabilities["general"]["positionEncodings"].as_array().into_iter().flatten();
        let encoding: Encoding =
            offered.filter_map(|name| parameters(name.clone()).ok()).next().unwrap_or_default();
        let folders = params["workspaceFolders"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|folder| &folder["uri"])
            .chain([&params["rootUri"]]);
        self.session = Some(Session::new(
            encoding,
            folders.filter_map(|uri| parameters(uri.clone()).ok()).collect(),
        ));
        self.can_watch =
            capabilities["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true;
        json!({
            "serverInfo": { "name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": encoding,
                "textDocumentSync": {
                    "openClose": true,
                    "change": lsp::TextDocumentSyncKind::Incremental,
                    "save": true,
                },
                "hoverProvider": true,
                "codeActionProvider": { "codeActionKinds": ["quickfix", actions::FIX_ALL] },
                "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
            },
        })
    }

    fn note(&mut self, Notification { method, params }: Notification) -> Result<(), Failure> {
        let Some(session) = &mut self.session else { return Ok(()) };
        match method.as_str() {
            "textDocument/didOpen" => {
                session.open(parameters::<lsp::DidOpenTextDocumentParams>(params)?.text_document)
            }
            "textDocument/didChange" => session.change(parameters(params)?),
            "textDocument/didClose" => session
                .close(&parameters::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri),
            "workspace/didChangeWorkspaceFolders" => session
                .change_folders(parameters::<lsp::DidChangeWorkspaceFoldersParams>(params)?.event),
            "textDocument/didSave"
            | "workspace/didChangeWatchedFiles"
            | "workspace/didChangeConfiguration" => session.reload(),
            _ => {}
        }
        Ok(())
    }

    fn publish(&mut self) -> io::Result<()> {
        let Some(session) = &mut self.session else { return Ok(()) };
        match guarded(|| Ok(session.notifications())) {
            Ok(notifications) => notifications.into_iter().try_for_each(send),
            Err((_, message)) => log(&message),
        }
    }
}
