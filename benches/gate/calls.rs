//! What a tool call costs an agent.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use approval_gate::engine::harness::Harness;
use serde_json::{Value, json};

use crate::Bench;
use crate::rig::{Project, post};
use crate::timing::{self, Sample, Table, run};

pub const ALLOW: &str = r#""permissionDecision":"allow""#;
const ROUNDS: usize = 1000;

const COMMANDS: [&str; 10] = [
    "git status",
    "git log --oneline -10",
    "git diff HEAD~1 -- src | head -100",
    "ls -la src",
    "grep -rn 'fn main' src --include='*.rs' | head -20",
    "find . -name '*.toml' -not -path './target/*'",
    "sed -n '10,40p' src/main.rs",
    "cargo test --workspace 2>&1 | tail -20",
    "mkdir -p src/new && touch src/new/mod.rs",
    "git add -A && git commit -m 'Fix the parser'",
];

/// An empty Rust program.
fn floor(bench: &Bench) -> PathBuf {
    let (source, program) = (bench.base.join("empty.rs"), bench.base.join("empty"));
    fs::write(&source, "fn main() {}").unwrap();
    assert!(
        Command::new("rustc")
            .args(["-O", "-Cstrip=symbols", "-o"])
            .args([&program, &source])
            .status()
            .unwrap()
            .success()
    );
    timing::from_disk(program)
}

pub fn peer() -> Option<PathBuf> {
    let on_path = || {
        env::split_paths(&env::var_os("PATH")?)
            .map(|folder| folder.join("cc-toolgate"))
            .find(|path| path.exists())
    };
    env::var_os("BENCH_PEER")
        .map(PathBuf::from)
        .or_else(on_path)
        .map(timing::from_disk)
}

/// Commands that run unasked: those that only read, or those with side effects.
fn commands(project: &Project, reads: bool) -> Vec<String> {
    let command = |line: &str| {
        serde_json::from_str::<Value>(line).unwrap()["command"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let real = env::var_os("BENCH_COMMANDS").map(|path| {
        fs::read_to_string(path)
            .unwrap()
            .lines()
            .map(command)
            .collect()
    });
    let mut commands: Vec<_> = real.unwrap_or_else(|| COMMANDS.map(String::from).into());
    fastrand::Rng::with_seed(2).shuffle(&mut commands);
    let fits = |command: &String| {
        let output = project
            .command(&["--json", "hook", "classify", "--", command])
            .output()
            .unwrap();
        let judged: Value = serde_json::from_slice(&output.stdout).unwrap();
        let is_read = |class: &Value| class.as_str().unwrap().starts_with("read.");
        judged["level"] == "autonomous"
            && judged["classes"].as_array().unwrap().iter().all(is_read) == reads
    };
    commands.into_iter().filter(fits).take(ROUNDS).collect()
}

pub fn call(project: &Project, event: &Value) -> Sample {
    run(
        project.hook("claude-code", "0"),
        event.to_string().as_bytes(),
    )
}

/// The peer, the floor, and the hook at each length of log, all on the same commands.
fn side_by_side<'a>(bench: &'a Bench, commands: &'a [String], tag: &'a str) -> Table<'a> {
    let event = move |project: &Project, round: usize| {
        project.shell(&format!("{tag}{round}"), &commands[round % commands.len()])
    };
    let (mut table, (_, first)) = (Table::default(), &bench.projects()[0]);
    let others = peer()
        .map(|peer| ("cc-toolgate", peer))
        .into_iter()
        .chain([("an empty Rust program", floor(bench))]);
    for (name, program) in others {
        table.case(name, move |round| {
            run(
                first.program(&program, &[]),
                event(first, round).to_string().as_bytes(),
            )
        });
    }
    for (records, project) in bench.projects() {
        table.case(format!("the hook, {records} records"), move |round| {
            call(project, &event(project, round)).printing(ALLOW)
        });
    }
    table
}

pub fn reads(bench: &Bench) {
    let project = &bench.projects()[0].1;
    let commands = commands(project, true);
    let mut table = side_by_side(bench, &commands, "r");
    table.case("the hook, on the Read tool", |round| {
        call(
            project,
            &project.event(
                &format!("f{round}"),
                "Read",
                json!({ "file_path": project.root.join("src/main.rs") }),
            ),
        )
        .printing(ALLOW)
    });
    table.print(
        &format!(
            "A read, classified and recorded: {} commands",
            commands.len()
        ),
        ROUNDS,
    );
}

pub fn writes(bench: &Bench) {
    let commands = commands(&bench.projects()[0].1, false);
    let mut table = side_by_side(bench, &commands, "w");
    let mut file = File::create(bench.base.join("synced")).unwrap();
    table.case("one append and sync, with no process", move |_| {
        timing::time(|| {
            file.write_all(&[b'x'; 700])
                .and_then(|()| file.sync_data())
                .unwrap()
        })
    });
    for (records, project) in [&bench.projects()[0], &bench.projects()[2]] {
        table.case(
            format!("a post-tool event, {records} records"),
            move |round| {
                let event = project.shell(&format!("p{round}"), "cargo build");
                project.send(&event);
                call(project, &post(event))
            },
        );
        table.case(
            format!("a question opened, {records} records"),
            move |round| {
                let command = format!("npm install opened-{round}");
                let sample = call(project, &project.shell(&format!("o{round}"), &command))
                    .printing("hook-timeout");
                project.run(&["withdraw", &project.ask("again", &command)]);
                sample
            },
        );
        table.case(
            format!("a grant carried, {records} records"),
            move |round| {
                let command = format!("npm install carried-{round}");
                project.run(&["grant", &project.ask(&format!("a{round}"), &command)]);
                call(project, &project.shell(&format!("c{round}"), &command)).printing(ALLOW)
            },
        );
    }
    table.print(
        &format!(
            "Calls that sync: {} commands with side effects",
            commands.len()
        ),
        ROUNDS / 4,
    );
}

pub fn wake(bench: &Bench) {
    let project = &bench.project("wake");
    let wait_then_grant = |name: String, pause: Duration| {
        let event = project.shell(&name, &format!("npm install {name}"));
        let mut hook = timing::spawn(
            project.hook("claude-code", "1h"),
            event.to_string().as_bytes(),
            Stdio::piped(),
        );
        let notice = BufReader::new(hook.stderr.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        thread::sleep(pause);
        let started = Instant::now();
        let grant = timing::spawn(
            project.command(&["grant", notice.split(' ').nth(2).unwrap()]),
            b"",
            Stdio::null(),
        );
        let sample = timing::finish(hook, started).printing(ALLOW);
        timing::finish(grant, started);
        sample
    };
    let mut table = Table::default();
    table.case("from starting `grant` to the hook's exit", |round| {
        wait_then_grant(format!("short-{round}"), Duration::from_millis(30))
    });
    table.print("Waking a hook; CPU is the hook's whole life", 100);
    let mut table = Table::default();
    table.case("the same, after a wait of 10 s", |round| {
        wait_then_grant(format!("long-{round}"), Duration::from_secs(10))
    });
    table.print("Waiting", 1);
}

/// A captured shell event of the harness, or one in the shape that its documents give.
fn shell_event(harness: Harness, project: &Project) -> Value {
    let (root, command) = (&project.root, "git status");
    let captured = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join(format!("tests/data/events/{harness}/pre-shell.json"));
    let Ok(text) = fs::read(captured) else {
        return match harness {
            Harness::Cursor => {
                json!({ "hook_event_name": "preToolUse", "cursor_version": "2", "cwd": root, "tool_name": "Shell", "tool_input": { "command": command } })
            }
            Harness::Grok => {
                json!({ "hookEventName": "pre_tool_use", "cwd": root, "toolName": "run_terminal_command", "toolInput": { "command": command } })
            }
            _ => {
                json!({ "hook_event_name": "PreToolUse", "model": "muse-spark", "cwd": root, "tool_name": "bash", "tool_input": { "command": command, "workdir": root } })
            }
        };
    };
    let mut event: Value = serde_json::from_slice(&text).unwrap();
    event["cwd"] = json!(root);
    let input = ["tool_input", "toolArgs"]
        .into_iter()
        .find(|key| event[key].is_object())
        .unwrap();
    event[input] = json!({ "command": command });
    if harness == Harness::Hermes {
        event[input]["workdir"] = json!(root);
    }
    event
}

pub fn harnesses(bench: &Bench) {
    let (project, mut table) = (&bench.project("harnesses"), Table::default());
    for harness in Harness::ALL {
        let event = shell_event(*harness, project).to_string();
        table.case(harness.name(), move |_| {
            let (mut hook, length) = (project.hook(harness.name(), "0"), || {
                fs::metadata(project.log()).unwrap().len()
            });
            hook.args(["--harness-version", "999.0.0"]);
            let before = length();
            let sample = run(hook, event.as_bytes());
            assert!(
                length() > before && !sample.stdout.contains("hook-"),
                "{harness}: {}",
                sample.stdout
            );
            sample
        });
    }
    table.print("`git status` through each harness", ROUNDS / 4);
}
