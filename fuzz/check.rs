//! Checks arbitrary bytes as SQL, as a shell script or as a job config. Any panic is a crash.

#![no_main]

use prunelint::{Engine, Fixing, Options, Target, run};
use std::sync::LazyLock;
use tempfile::TempDir;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().expect("a scratch folder"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // The first bytes tell the kinds apart, so the fixtures serve as seeds just as they are.
    let name = match bytes {
        [b'#', ..] => "input.sh",
        [b'{', b'\n' | b'"' | b' ', ..] | [b'"', ..] => "input.json",
        _ => "input.sql",
    };
    let engines: Vec<_> = Engine::all().collect();
    let options = Options {
        engine: Some(engines[bytes.len() % engines.len()]),
        fixing: Some(Fixing { includes_unsafe: true, writes: false }),
        lists_scans: true,
        ..Options::new(FOLDER.path().to_owned())
    };
    let targets = [Target::Bytes(name.into(), bytes.to_vec())];
    run(&targets, &options, &|_, _| {}).expect("no input spoils the whole run");
});
