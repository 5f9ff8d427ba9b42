//! The hook asking a controller.

mod mock;

use std::fs;
use std::io::Read;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{Answer, Hook, Project, Waiting};
use mock::{Mock, response};

const PUBLISH: &str = "npm publish";
const ALLOW: &str = r#"{"behavior":"allow"}"#;
const DENIED: &str = "permission-denied";
const OUTAGE: &str = "permission-decision-unavailable";
const UNRECOGNISED: &str = "permission-decision-unrecognised";

fn referred<'p>(project: &'p Project, mock: &Mock, command: &str) -> Hook<'p> {
    project.shell(command).with(&["--controller", &mock.url])
}

fn answered(hook: &Hook, mock: &Mock, body: impl ToString) -> Answer {
    let waiting = hook.spawn();
    mock.next().answer(body);
    waiting.answer()
}

fn last_record(project: &Project) -> Value {
    project.records().pop().unwrap()
}

fn rewrite(command: &str) -> Value {
    json!({ "behavior": "allow", "updatedInput": { "command": command } })
}

#[test]
fn each_answer_has_its_verdict_and_its_record() {
    let (project, mock) = (Project::new(), Mock::start());
    let ok = |body: &str| response(200, body);
    let redirect = format!(
        "HTTP/1.1 307 X\r\nlocation: {}\r\ncontent-length: 0\r\n\r\n",
        mock.url
    );
    #[rustfmt::skip]
    let table = [
        (ok(ALLOW), None),
        (response(201, r#"{"behavior":"allow","message":7,"interrupt":null}"#), None),
        (ok(r#"{"behavior":"allow","updatedInput":{"command":"npm publish"}}"#), None),
        (ok(r#"{"behavior":"deny","message":"no"}"#), Some(DENIED)),
        (ok(r#"{"behavior":"deny","message":"no","interrupt":false,"more":1}"#), Some(DENIED)),
        (ok(r#"{"behavior":"deny"}"#), Some(UNRECOGNISED)),
        (ok(r#"{"behavior":"deny","message":""}"#), Some(UNRECOGNISED)),
        (ok(r#"{"behavior":"deny","message":"no","interrupt":null}"#), Some(UNRECOGNISED)),
        (ok(r#"{"behavior":"deny","message":"no","interrupt":"true"}"#), Some(UNRECOGNISED)),
        (ok(r#"{"behavior":"allow","updatedInput":null}"#), Some(UNRECOGNISED)),
        (ok(r#"{"behavior":"allow","updatedInput":[]}"#), Some(UNRECOGNISED)),
        (ok(r#"{"behavior":"allow","updatedInput":{}}"#), Some(UNRECOGNISED)),
        (ok(r#"{"behavior":"deny","behavior":"allow"}"#), Some(UNRECOGNISED)),
        (ok(r#"{"behavior":"Allow"}"#), Some(UNRECOGNISED)),
        (ok(r#"{"behavior":"ask"}"#), Some(UNRECOGNISED)),
        (ok(r#"["allow"]"#), Some(UNRECOGNISED)),
        (ok("true"), Some(UNRECOGNISED)),
        (ok("null"), Some(UNRECOGNISED)),
        (ok(""), Some(OUTAGE)),
        (ok("<html>"), Some(OUTAGE)),
        (ok(&ALLOW.repeat(2)), Some(OUTAGE)),
        (response(204, ""), Some(OUTAGE)),
        (response(403, r#"{"behavior":"deny","message":"no"}"#), Some(OUTAGE)),
        (response(500, ALLOW), Some(OUTAGE)),
        (redirect, Some(OUTAGE)),
        (format!("HTTP/1.1 200 X\r\ncontent-length: 99\r\n\r\n{ALLOW}"), Some(OUTAGE)),
        ("not HTTP\r\n\r\n".into(), Some(OUTAGE)),
        (String::new(), Some(OUTAGE)),
    ];
    for (bytes, refusal) in table {
        let waiting = referred(&project, &mock, PUBLISH).spawn();
        mock.next().send(&bytes);
        let (answer, record) = (waiting.answer(), last_record(&project));
        let code = (!answer.allowed).then(|| answer.reason.split(": ").next().unwrap());
        assert_eq!(code, refusal, "{bytes}: {answer:?}");
        let event = refusal.map_or("execution.started", |_| "task.registered");
        assert_eq!(record["event"], event, "{bytes}");
        assert_eq!(record["payload"]["refusal"].as_str(), refusal, "{bytes}");
        assert_eq!(record["payload"]["controller"], *mock.url);
        assert!(mock.was_not_asked(), "{bytes}");
    }
    let by_people = project
        .records()
        .into_iter()
        .filter(|record| record["actor"] == "human:owner");
    assert!(
        by_people
            .map(|record| record["event"].clone())
            .eq(["policy.updated"])
    );
    assert!(project.events("approval.requested").is_empty());
    project.ok(&["log", "verify"]);
}

#[test]
fn the_request_has_the_protocol_s_fields_and_the_host_s_key() {
    let (project, mock) = (Project::new(), Mock::start());
    let hook = referred(&project, &mock, PUBLISH)
        .set("agent_id", "a1")
        .set("agent_type", "Explore")
        .set("sessionKey", "chosen");
    let _waiting = hook.clone().with(&["--session-key", "job-9"]).spawn();
    let asked = mock.next();
    let expected = json!({
        "toolName": "Bash", "toolUseId": hook.event["tool_use_id"], "toolInput": { "command": PUBLISH },
        "sessionKey": "job-9", "sessionId": "s1", "cwd": project.root, "agentId": "a1", "agentType": "Explore",
        "toolKind": "shell", "shellDialect": "posix", "runtime": "claude-code", "classes": ["release.publish"],
    });
    assert_eq!(asked.body, expected);
    assert!(asked.head.starts_with("post /decide ") && !asked.head.contains("authorization"));

    let _both = [hook.spawn(), hook.set("session_id", "s2").spawn()];
    let keys = [mock.next(), mock.next()].map(|asked| asked.body["sessionKey"].clone());
    assert!(keys[0] == keys[1] && keys[0] != "chosen");
}

#[test]
fn the_local_policy_decides_first() {
    let (project, mock) = (Project::new(), Mock::start());
    referred(&project, &mock, "ls").now().allows();
    referred(&project, &mock, "rm .approval/log/events.jsonl")
        .now()
        .denies("hook-class-human-only");
    project.amend_policy(
        "# budgets: { global: { daily_actions: 5000 } }",
        "budgets: { global: { daily_actions: 1 } }",
    );
    referred(&project, &mock, PUBLISH)
        .now()
        .denies("hook-gate-refused:budget-exceeded");
    assert!(mock.was_not_asked());
}

#[test]
fn an_allow_is_checked_against_what_changed_meanwhile() {
    let project = Project::with_policy(
        "defaults: { autonomy: manual }\nbudgets: { global: { daily_actions: 1 } }",
    );
    let mock = Mock::start();
    let waiting = referred(&project, &mock, PUBLISH).spawn();
    let mut slow = mock.next();
    answered(&referred(&project, &mock, PUBLISH), &mock, ALLOW).allows();
    slow.answer(ALLOW);
    waiting.answer().denies("hook-gate-refused:budget-exceeded");

    let project = Project::new();
    let waiting = referred(&project, &mock, PUBLISH).spawn();
    let mut slow = mock.next();
    project.write_policy("defaults: { autonomy: autonomous }");
    slow.answer(ALLOW);
    waiting
        .answer()
        .denies("hook-gate-refused:policy-not-attested");
    assert_eq!(
        last_record(&project)["payload"]["refusal"],
        "hook-gate-refused:policy-not-attested"
    );
}

#[test]
fn a_rewrite_is_judged_again_and_both_calls_are_kept() {
    let (project, mock) = (Project::new(), Mock::start());
    let hook = referred(&project, &mock, PUBLISH);
    let mut waiting = hook.spawn();
    mock.next().answer(rewrite("ls"));
    let printed = waiting.output().json();
    assert_eq!(
        printed["hookSpecificOutput"]["updatedInput"],
        json!({ "command": "ls" })
    );
    let start = &last_record(&project)["payload"];
    assert_eq!(start["class"], "read.shell");
    for (field, command) in [("payload_hash", "ls"), ("original_payload_hash", PUBLISH)] {
        let path = format!(".approval/payloads/{}.json", start[field].as_str().unwrap());
        let payload: Value =
            serde_json::from_slice(&fs::read(project.root.join(path)).unwrap()).unwrap();
        assert_eq!(payload["command"], command);
    }

    answered(&hook, &mock, rewrite("rm .approval/log/events.jsonl"))
        .denies("hook-class-human-only");
    assert_eq!(
        last_record(&project)["payload"]["original_payload_hash"],
        start["original_payload_hash"]
    );
    assert_eq!(project.events("execution.started").len(), 1);
}

#[test]
fn a_rewrite_to_a_harmless_tool_is_not_dropped() {
    let (project, mock) = (Project::new(), Mock::start());
    let hook = project.tool("Agent", json!({ "prompt": "p", "isolation": "remote" }));
    let mut waiting = hook.with(&["--controller", &mock.url]).spawn();
    mock.next()
        .answer(json!({ "behavior": "allow", "updatedInput": { "prompt": "p" } }));
    assert_eq!(
        waiting.output().json()["hookSpecificOutput"]["updatedInput"],
        json!({ "prompt": "p" })
    );
    assert_eq!(last_record(&project)["event"], "execution.started");
}

#[test]
fn a_harness_that_cannot_rewrite_refuses_and_starts_nothing() {
    let (project, mock) = (Project::new(), Mock::start());
    let event = project
        .tool("run_shell_command", json!({ "command": PUBLISH }))
        .event;
    let mut waiting = Waiting::start(
        project.command(&["hook", "qwen", "--controller", &mock.url]),
        event.to_string().as_bytes(),
    );
    mock.next().answer(rewrite("ls"));
    assert!(waiting.output().stdout.contains(UNRECOGNISED));
    assert_eq!(last_record(&project)["payload"]["refusal"], UNRECOGNISED);
    assert!(project.events("execution.started").is_empty());
}

#[test]
fn an_interrupt_ends_the_turn() {
    let (project, mock) = (Project::new(), Mock::start());
    let mut waiting = referred(&project, &mock, PUBLISH).spawn();
    mock.next()
        .answer(json!({ "behavior": "deny", "message": "stop here", "interrupt": true }));
    let printed = waiting.output().json();
    assert_eq!(
        (&printed["continue"], &printed["stopReason"]),
        (&json!(false), &json!("permission-denied: stop here"))
    );
}

#[test]
fn the_status_is_judged_without_the_body() {
    let (project, mock) = (Project::new(), Mock::start());
    let waiting = referred(&project, &mock, PUBLISH).spawn();
    let mut asked = mock.next();
    asked.send("HTTP/1.1 502 X\r\ncontent-length: 99\r\n\r\n");
    waiting.answer().denies(OUTAGE).says("502");
}

#[test]
fn silence_and_signals_end_the_request() {
    let (project, mock) = (Project::new(), Mock::start());
    let waiting = referred(&project, &mock, PUBLISH)
        .with(&["--harness-cap", "4s"])
        .spawn();
    let _silent = mock.next();
    waiting.answer().denies(OUTAGE).says("did not answer");

    let waiting = referred(&project, &mock, PUBLISH).spawn();
    let mut asked = mock.next();
    waiting.signal(Signal::TERM);
    waiting.answer().denies("hook-interrupted");
    assert_eq!(asked.stream.read(&mut [0]).unwrap(), 0);
    assert_eq!(
        last_record(&project)["payload"]["refusal"],
        "hook-interrupted"
    );
}

#[test]
fn a_credential_is_fetched_each_time_and_never_shown() {
    let (project, mock) = (Project::new(), Mock::start());
    let url = format!("{}?k=hushquery", mock.url);
    project.write("../bearer", "\u{feff}hushfile\r\n");
    for (flag, value, token) in [
        ("--controller-token-env", "BEARER", "hushvariable"),
        ("--controller-token-file", "../bearer", "hushfile"),
        (
            "--controller-token-command",
            "echo hushnoise >&2; echo hushcommand",
            "hushcommand",
        ),
    ] {
        let hook = project
            .shell(PUBLISH)
            .with(&["--controller", &url, flag, value])
            .env("BEARER", "hushvariable");
        for echo in [
            json!({ "saw": token }),
            json!({ "behavior": "deny", "message": token }),
        ] {
            let waiting = hook.spawn();
            let mut asked = mock.next();
            assert!(
                asked
                    .head
                    .contains(&format!("authorization: bearer {token}\r\n"))
            );
            asked.answer(echo);
            let answer = waiting.answer().says("***");
            assert!(!format!("{answer:?}").contains("hush"), "{answer:?}");
        }
    }
    assert!(
        !fs::read_to_string(project.log_path())
            .unwrap()
            .contains("hush")
    );
}

#[test]
fn nothing_is_sent_without_a_credential_that_is_configured() {
    let (project, mock) = (Project::new(), Mock::start());
    project.write("../empty", "\n");
    project.write("../two", "hush\nx-more: 1\n");
    for flags in [
        ["--controller-token-env", "hush"],
        ["--controller-token-file", "../hush"],
        ["--controller-token-file", "../empty"],
        ["--controller-token-file", "../two"],
        ["--controller-token-command", "echo hush; exit 1"],
        ["--controller-token-command", "exec sleep 60"],
    ] {
        let answer = referred(&project, &mock, PUBLISH)
            .with(&flags)
            .now()
            .denies(OUTAGE)
            .says("no credential");
        assert!(!answer.reason.contains("hush"));
    }
    let login = mock.url.replace("//", "//user:hush@");
    project
        .shell(PUBLISH)
        .with(&["--controller", &login])
        .now()
        .denies(OUTAGE)
        .says("password");
    assert!(mock.was_not_asked());
    assert!(
        !fs::read_to_string(project.log_path())
            .unwrap()
            .contains("hush")
    );
}

#[test]
fn an_allow_keeps_the_sandbox_around_code_that_nobody_was_asked_about() {
    let classes =
        "defaults: { autonomy: manual }\nclasses: { exec.local: { autonomy: autonomous } }";
    let project = Project::with_policy(&format!(
        "{classes}\n```\n```yaml approval-gate\nsandbox: auto"
    ));
    let mock = Mock::start();
    let mut waiting = referred(&project, &mock, "cargo test && npm publish").spawn();
    mock.next().answer(ALLOW);
    let command = &waiting.output().json()["hookSpecificOutput"]["updatedInput"]["command"];
    assert!(
        command.to_string().contains(" sandbox -- cargo test"),
        "{command}"
    );
}

#[test]
fn an_allow_covers_only_the_classes_that_were_asked_about() {
    let (project, mock) = (Project::new(), Mock::start());
    let waiting = referred(&project, &mock, "npm publish > out/notes.txt").spawn();
    let mut first = mock.next();
    assert_eq!(first.body["classes"], json!(["release.publish"]));
    std::os::unix::fs::symlink(&project.home, project.root.join("out")).unwrap();
    first.answer(ALLOW);
    let mut second = mock.next();
    let classes = second.body["classes"].as_array().unwrap();
    assert!(classes.contains(&json!("files.write.out_of_scope")));
    assert!(project.events("execution.started").is_empty());
    second.answer(ALLOW);
    waiting.answer().allows();
}

#[test]
fn an_outcome_is_recorded_though_the_rewrite_or_the_policy_is_unreadable() {
    let (project, mock) = (Project::new(), Mock::start());
    let hook = referred(&project, &mock, PUBLISH);
    let too_long = format!("echo {}", "x".repeat(1 << 20));
    answered(&hook, &mock, rewrite(&too_long)).denies("hook-unparseable");
    assert_eq!(
        last_record(&project)["payload"]["refusal"],
        "hook-unparseable"
    );

    let waiting = [hook.spawn(), hook.spawn()];
    let [mut yes, mut no] = [mock.next(), mock.next()];
    project.write_policy("defaults: [");
    yes.answer(ALLOW);
    no.answer(json!({ "behavior": "deny", "message": "no" }));
    drop(waiting.map(Waiting::answer));
    let records = project.events("task.registered");
    for code in [DENIED, "hook-policy-unavailable"] {
        assert!(
            records
                .iter()
                .any(|record| record["payload"]["refusal"] == code),
            "{code}"
        );
    }
}

#[test]
fn install_sets_a_controller_and_carries_no_token_to_the_next() {
    use crate::install::{LOCAL, read_json};

    let (project, mock) = (Project::new(), Mock::start());
    let install = |flags: &[&'static str]| [&["install", "claude-code"], flags].concat();
    let line = || {
        let hooks = read_json(&project.root.join(LOCAL))["hooks"].take();
        hooks["PreToolUse"][0]["hooks"][0]["command"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    fs::write(project.root.join("../token"), "a-secret").unwrap();
    project.ok(&[
        "install",
        "claude-code",
        "--controller",
        &mock.url,
        "--controller-token-file",
        "../token",
    ]);
    project.ok(&install(&[]));
    let mut shell = project.program("sh");
    shell
        .args(["-c", &line()])
        .current_dir("/")
        .env("CLAUDE_PROJECT_DIR", &project.root);
    let waiting = Waiting::start(shell, project.shell(PUBLISH).event.to_string().as_bytes());
    let mut asked = mock.next();
    assert!(asked.head.contains("bearer a-secret"));
    asked.answer(ALLOW);
    waiting.answer().allows();

    for flags in [
        &["--controller", "http://desk.example/decision"][..],
        &[
            "--controller",
            "unix:a.sock",
            "--controller-token-file",
            "token",
        ],
    ] {
        let ran = project
            .run(&[&install(flags)[..], &["--json"]].concat())
            .exits(2);
        assert!((ran.stdout + &ran.stderr).contains("controller-unusable"));
    }
    project.ok(&install(&["--controller", "unix:a.sock"]));
    assert!(line().contains("--controller unix:/") && !line().contains("token"));
}

#[test]
fn the_doctor_notes_a_controller_that_allows_its_probe() {
    let (project, mock) = (Project::new(), Mock::start());
    project.ok(&["install", "claude-code", "--controller", &mock.url]);
    let controller = std::thread::spawn(move || mock.next().answer(r#"{"behavior":"allow"}"#));
    assert!(crate::doctor::findings(&project, "warn").contains("did not deny"));
    controller.join().unwrap();
    assert!(project.events("execution.started").is_empty());
}
