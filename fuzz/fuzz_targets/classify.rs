//! Any text gets findings or a refusal, never a panic or a hang: `cargo fuzz run classify`.
#![no_main]

use std::path::Path;
use std::time::{Duration, Instant};

use approval_gate::engine::call::ToolCall;
use approval_gate::engine::classify::{Context, Settings, classify, highlight};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let start = Instant::now();
    let context = Context {
        root: Path::new("/project"),
        home: Some(Path::new("/home/user")),
        temp: &["/tmp".into()],
        core_files: &[],
        log_folders: &["/project/.approval/log".into()],
        settings: &Settings::default(),
        remote: true,
        out_of_time: &|| start.elapsed() > Duration::from_secs(2),
    };
    let findings = classify(&ToolCall::shell(command, "/project"), &context);
    let spans = findings
        .into_iter()
        .flatten()
        .filter_map(|finding| finding.span);
    for span in spans.chain(highlight(command).into_iter().map(|(span, _)| span)) {
        assert!(command.get(span).is_some());
    }
});
