//! Input that is malformed, or past a limit.

use serde_json::json;

use crate::support::{Project, Waiting};

use super::{CORRUPT, assert_sound, limited_hook};

#[test]
fn bad_input_and_every_limit_end_in_a_denial_within_a_gibibyte() {
    let project = Project::new();
    let shell = |command: String| project.shell(&command).event.to_string().into_bytes();
    let with_input = |input: String| {
        format!(r#"{{"hook_event_name":"PreToolUse","tool_name":"mcp__a__b","cwd":"/","tool_input":{input}}}"#).into_bytes()
    };
    let answer = |input: &[u8]| {
        Waiting::start(
            limited_hook(
                &project,
                if cfg!(target_os = "linux") {
                    "-v 1048576"
                } else {
                    "-c 0"
                },
            ),
            input,
        )
        .answer()
    };
    for (input, code, words) in [
        (b"".to_vec(), "hook-io", "JSON"),
        (b"{\"tool_name\":".to_vec(), "hook-io", "JSON"),
        (b"[]".to_vec(), "hook-io", ""),
        (
            b"{\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"ls \xff\"}}".to_vec(),
            "hook-io",
            "UTF-8",
        ),
        (
            br#"{"tool_name":"Bash","tool_input":{"command":"rm -rf /","command":"ls"}}"#.to_vec(),
            "hook-io",
            "twice",
        ),
        (shell("x".repeat(17 << 20)), "hook-io", "16 MiB"),
        (
            with_input("[".repeat(200) + &"]".repeat(200)),
            "hook-io",
            "128 deep",
        ),
        (
            with_input(format!("[{}0]", r#"{"a":0},"#.repeat(1 << 20))),
            "hook-io",
            "values",
        ),
        (
            shell(format!("echo {}", "x".repeat(1 << 20))),
            "hook-unparseable",
            "1 MiB",
        ),
        (
            shell(format!(
                "echo {}ls{}",
                "$(echo ".repeat(100),
                ")".repeat(100)
            )),
            "hook-unparseable",
            "64",
        ),
        (
            with_input(json!({ "text": "x".repeat(15 << 20) }).to_string()),
            "hook-timeout",
            "",
        ),
    ] {
        answer(&input).denies(code).says(words);
    }
    let huge_ids = project
        .shell("npm publish")
        .set("session_id", "s".repeat(2 << 20))
        .set("tool_use_id", "t".repeat(2 << 20));
    huge_ids.now().asks();
    assert_sound(&project);

    project.append_to_log("x".repeat(2 << 20) + "\n");
    answer(&shell("ls".into())).denies(CORRUPT).says("1 MiB");
    project.write("APPROVAL.md", "x".repeat(2 << 20));
    answer(&shell("ls".into()))
        .denies("hook-policy-unavailable")
        .says("1 MiB");
}

#[test]
fn a_misconfigured_hook_denies_in_both_ways_that_a_harness_obeys() {
    let project = Project::new();
    for flags in [
        ["--timeout", "soon"],
        ["--as", "human:owner"],
        ["--no-such", "flag"],
    ] {
        let ran = project
            .run(&[&["hook", "claude-code"][..], &flags].concat())
            .exits(2);
        assert_eq!(
            ran.json()["hookSpecificOutput"]["permissionDecision"],
            "deny"
        );
        assert!(
            ran.stderr.starts_with("hook-io: ") && ran.stderr.contains(flags[0]),
            "{ran:?}"
        );
    }
    project.run(&["hook", "no-such-harness"]).exits(2);
}
