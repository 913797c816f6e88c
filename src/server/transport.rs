//! Messages on a byte stream, each after its `Content-Length`.

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::{self, BufRead, Read, Write};
use std::sync::LazyLock;

/// A request has an id and a method, a notification only a method, and a response only an id.
#[derive(Deserialize)]
pub(super) struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
}

/// `None` at the end of the stream.
pub(super) fn read(input: &mut impl BufRead) -> Option<serde_json::Result<Message>> {
    let (mut length, mut line) = (None, Vec::new());
    while length.is_none() || !line.trim_ascii().is_empty() {
        line.clear();
        input.read_until(b'\n', &mut line).ok().filter(|count| *count > 0)?;
        // After a wrong length, the rest of that message stands before the next one's header.
        if let Some((_, number)) =
            String::from_utf8_lossy(&line).to_lowercase().rsplit_once("content-length:")
        {
            length = number.trim().parse().ok();
        }
    }
    let mut body = Vec::new();
    input.take(length?).read_to_end(&mut body).ok()?;
    let text = String::from_utf8_lossy(&body);
    Some(
        serde_json::from_str(&text)
            .or_else(|_| serde_json::from_str(&without_lone_surrogates(&text))),
    )
}

/// An editor sends half of a pair when a character is cut in two. It keeps its one UTF-16 unit.
fn without_lone_surrogates(json: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)|\\.").expect("valid")
    });
    let mend = |escape: &Captures| escape.get(1).map_or(&escape[0], |_| "\u{fffd}").to_owned();
    ESCAPE.replace_all(json, mend).into_owned()
}

pub(super) fn write(message: &impl Serialize) -> io::Result<()> {
    let (body, mut output) = (serde_json::to_string(message)?, io::stdout().lock());
    output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?;
    output.flush()
}
