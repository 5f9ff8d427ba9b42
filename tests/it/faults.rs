//! Crowds, crashes, full disks and tampering, with real processes. In none may a call be wrongly
//! allowed, an answered record be lost, or the gate stay wedged.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::{BINARY, Project, Ran, Waiting, eventually};

const PUSH: &str = "git push origin main";
const CORRUPT: &str = "hook-gate-refused:log-corrupt";
const APPEND_FAILED: &str = "hook-gate-refused:append-failed";

fn assert_sound(project: &Project) {
    project.shell("ls").now().allows();
    project.ok(&["log", "verify"]);
    let starts = project.events("execution.started");
    let spends: Vec<_> = starts
        .iter()
        .filter_map(|start| start["payload"]["grant_seq"].as_u64())
        .collect();
    assert_eq!(
        spends.iter().collect::<HashSet<_>>().len(),
        spends.len(),
        "a grant was spent twice"
    );
}

/// The hook, under the limit that these arguments of `ulimit` set.
fn limited_hook(project: &Project, limit: &str) -> Command {
    let mut command = project.program("bash");
    command.args([
        "-c",
        &format!("ulimit {limit} && exec \"$0\" hook claude-code --timeout 0"),
        BINARY,
    ]);
    command
}

#[test]
fn a_crowd_with_different_payloads_is_queued_whole() {
    let project = Project::new();
    let mut hooks: Vec<_> = (0..64)
        .map(|n| project.shell(&format!("npm install package-{n}")).spawn())
        .collect();
    let ids: Vec<_> = hooks.iter_mut().map(Waiting::next_question).collect();
    assert_eq!(project.pending().len(), 64);
    for (n, (hook, id)) in hooks.into_iter().zip(ids).enumerate() {
        project.ok(&[["grant", "deny"][n % 2], &id]);
        assert_eq!(hook.answer().allowed, n % 2 == 0);
    }
    assert_sound(&project);
}

#[test]
fn a_crowd_with_one_payload_is_one_question_and_one_allow() {
    let project = Project::new();
    let mut hooks: Vec<_> = (0..64).map(|_| project.shell(PUSH).spawn()).collect();
    let ids: HashSet<_> = hooks.iter_mut().map(Waiting::next_question).collect();
    assert_eq!(
        (ids.len(), project.events("approval.requested").len()),
        (1, 1)
    );
    project.ok(&["grant", &project.question()]);
    let winner = eventually("the spend", || {
        hooks.iter_mut().position(|hook| !hook.is_running())
    });
    hooks.remove(winner).answer().allows();
    let ids: HashSet<_> = hooks.iter_mut().map(Waiting::next_question).collect();
    assert_eq!(
        (ids.len(), project.events("execution.started").len()),
        (1, 1)
    );
    project.ok(&["deny", &project.question()]);
    hooks
        .into_iter()
        .for_each(|hook| drop(hook.answer().denies("hook-rejected")));
}

#[test]
fn of_racing_answers_exactly_one_counts() {
    let project = Project::new();
    for round in 0..12 {
        let (hook, id) = project.shell(&format!("npm install package-{round}")).ask();
        let mut verbs = ["grant", "revoke", "withdraw", "grant", "deny"];
        verbs.rotate_left(round % 5);
        let racers = verbs.map(|verb| {
            (
                verb,
                project
                    .command(&[verb, &id])
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap(),
            )
        });
        let mut won: Vec<_> = racers
            .into_iter()
            .filter_map(|(verb, mut racer)| racer.wait().unwrap().success().then_some(verb))
            .collect();
        won.sort_unstable();
        let answer = hook.answer();
        match won[..] {
            ["grant"] => answer.allows(),
            ["grant", "revoke"] => answer.denies("hook-revoked"),
            ["withdraw"] => answer.denies("hook-withdrawn"),
            ["deny"] => answer.denies("hook-rejected"),
            _ => panic!("{won:?} all counted"),
        };
    }
    assert_sound(&project);
}

#[test]
fn a_grant_racing_the_expiry_allows_only_in_time() {
    let project = Project::with_policy(
        "defaults: { approval_ttl: 150ms }\nclasses: { read.*: { autonomy: autonomous } }",
    );
    let millis = |record: &Value| {
        record["ts"]
            .as_str()
            .unwrap()
            .parse::<approval_gate::engine::time::Timestamp>()
            .unwrap()
            .millis()
    };
    for round in 0..8 {
        let (hook, id) = project.shell(&format!("npm install package-{round}")).ask();
        thread::sleep(Duration::from_millis(120 + 5 * round));
        let granted = project.run(&["grant", &id]).code == Some(0);
        let answer = hook.answer();
        if answer.allowed {
            let [asked, started] = ["approval.requested", "execution.started"]
                .map(|event| millis(project.events(event).last().unwrap()));
            assert!(granted && started <= asked + 150);
        } else {
            answer.denies("hook-expired");
        }
    }
    assert_sound(&project);
}

/// `KILL_ROUNDS=1000` is the full run.
#[test]
fn a_kill_at_any_moment_loses_no_answered_record() {
    let project = Project::new();
    let rounds = std::env::var("KILL_ROUNDS").map_or(100, |rounds| rounds.parse().unwrap());
    let (mut random, mut answered) = (fastrand::Rng::with_seed(11), Vec::new());
    let started = Instant::now();
    project.shell("touch a").now().allows();
    let lifetime = 2 * started.elapsed().as_micros() as u64;
    for round in 0..rounds {
        let call = project
            .shell(["ls", "touch a", PUSH, PUSH][round % 4])
            .with(&["--timeout", "0"]);
        let grant = project.pending().pop().map(|id| {
            project
                .command(&["grant", &id])
                .stdout(Stdio::null())
                .spawn()
                .unwrap()
        });
        let mut hook = call.spawn();
        thread::sleep(Duration::from_micros(random.u64(..lifetime)));
        hook.signal(Signal::KILL);
        if let Some(mut grant) = grant {
            grant.kill().unwrap();
            grant.wait().unwrap();
        }
        if hook
            .output()
            .stdout
            .contains(r#""permissionDecision":"allow""#)
        {
            answered.push(format!(
                "hook:s1:{}",
                call.event["tool_use_id"].as_str().unwrap()
            ));
        }
    }
    assert_sound(&project);
    let starts = project.events("execution.started");
    for task in &answered {
        assert!(starts.iter().any(|start| start["task"] == **task || start["payload"]["spent_by_task"] == **task), "{task} was lost");
    }
    let pushes = starts
        .iter()
        .filter(|start| start["payload"]["class"] == "vcs.push.main")
        .count();
    assert!(pushes <= project.events("approval.granted").len());
}

#[test]
fn a_full_disk_in_mid_append_is_rolled_back() {
    let project = Project::new();
    project.shell(PUSH).now().asks();
    project.ok(&["grant", &project.question()]);
    let size = || fs::metadata(project.log_path()).unwrap().len();
    while size() < 8192 || size() % 1024 < 600 {
        project
            .shell(&format!("echo {}", "x".repeat(size() as usize % 97)))
            .now()
            .allows();
    }
    let before = fs::read(project.log_path()).unwrap();
    let full = limited_hook(&project, &format!("-f {}", size().div_ceil(1024)));
    Waiting::start(full, project.shell(PUSH).event.to_string().as_bytes())
        .answer()
        .denies(APPEND_FAILED);
    assert_eq!(fs::read(project.log_path()).unwrap(), before);
    project.shell(PUSH).now().allows();
    assert_sound(&project);
}

#[test]
fn a_read_only_store_or_anchor_denies_and_records_nothing() {
    let project = Project::new();
    let (base, binary) = (
        project.root.parent().unwrap(),
        project.home.join("approval"),
    );
    fs::copy(BINARY, &binary).unwrap();
    let chmod = |mode: &str, path: &std::path::Path| {
        let mut chmod = project.program("chmod");
        Ran::from(chmod.args(["-R", mode]).arg(path).output().unwrap()).exits(0)
    };
    let unprivileged = |arguments: &[&str]| {
        let mut command = project.program(&binary);
        command.args(arguments);
        // Root writes whatever the mode says.
        if rustix::process::getuid().is_root() {
            command.uid(65534);
        }
        command
    };
    let call = project.shell("npm publish");
    call.now().asks();
    project.ok(&["grant", &project.question()]);
    let before = project.records();
    for read_only in [base, &project.home] {
        chmod("a+rwX", base);
        chmod("a-w", read_only);
        // Another test's fork may hold the new binary open for writing, for an instant.
        let verified = eventually("the copy to run", || {
            unprivileged(&["log", "verify"]).output().ok()
        });
        let hook = unprivileged(&["hook", "claude-code"]);
        let denied = Waiting::start(hook, call.event.to_string().as_bytes()).answer();
        chmod("u+w", base);
        Ran::from(verified).exits(0);
        denied.denies(APPEND_FAILED).says("cannot write");
        assert_eq!(project.records(), before);
    }
    call.now().allows();
    assert_sound(&project);
}

#[test]
fn a_torn_tail_is_reported_then_set_aside_by_the_next_writer() {
    let project = Project::new();
    project.append_to_log(r#"{"actor":"agent:a","al"#);
    let torn = fs::read(project.log_path()).unwrap();
    assert_eq!(
        project.run(&["log", "verify", "--json"]).exits(3).json()["tornBytes"],
        22
    );
    project.ok(&["queue"]);
    assert_eq!(project.ok(&["log", "export"]).stdout.len(), torn.len() - 22);
    assert_eq!(fs::read(project.log_path()).unwrap(), torn);
    assert_sound(&project);
    let files = fs::read_dir(project.log_path().parent().unwrap())
        .unwrap()
        .map(|file| fs::read(file.unwrap().path()).unwrap());
    assert_eq!(
        files
            .filter(|bytes| torn.ends_with(bytes) && bytes.len() == 22)
            .count(),
        1
    );
}

#[test]
fn a_waiting_hook_that_meets_half_of_another_programs_line_reads_again() {
    use approval_gate::engine::log::{Batch, Draft, Event};
    let project = Project::new();
    let (mut hook, _) = project.shell(PUSH).ask();
    let (view, request) = (
        project.clocked().gate.view().unwrap(),
        project.events("approval.requested").remove(0),
    );
    let mut batch = Batch::new(view.state.position, view.now);
    let grant = Draft::new(
        Event::Granted,
        &"human:owner".parse().unwrap(),
        json!({ "payload_hash": request["payload"]["payload_hash"] }),
    );
    batch
        .push(grant.about(
            request["task"].as_str().unwrap(),
            request["action_key"].as_str().unwrap(),
        ))
        .unwrap();

    let (line, lock) = (
        batch.text(),
        project.log_path().with_added_extension("lock"),
    );
    fs::write(&lock, "").unwrap();
    project.append_to_log(&line.as_bytes()[..100]);
    thread::sleep(Duration::from_millis(200));
    assert!(hook.is_running());
    project.append_to_log(&line.as_bytes()[100..]);
    fs::remove_file(lock).unwrap();
    hook.answer().allows();
    assert_sound(&project);
}

#[test]
fn another_programs_lock_file_is_waited_for_and_our_own_is_stale() {
    let project = Project::new();
    let lock = project.log_path().with_added_extension("lock");
    fs::write(&lock, r#"{"v":1,"pid":1}"#).unwrap();
    project
        .shell("ls")
        .now()
        .denies(APPEND_FAILED)
        .says("events.jsonl.lock");
    let hook = project.shell("ls").spawn();
    thread::sleep(Duration::from_millis(100));
    fs::remove_file(&lock).unwrap();
    hook.answer().allows();

    fs::hard_link(project.log_path().with_added_extension("gate"), &lock).unwrap();
    assert_sound(&project);
    assert!(!lock.exists());
}

#[test]
fn a_tampered_log_stops_every_call_until_a_repair_that_revives_nothing() {
    type Tamper = fn(&Project, usize);
    let tampers: [(&str, Tamper); 6] = [
        ("cut short", |project, granted| {
            File::options()
                .write(true)
                .open(project.log_path())
                .unwrap()
                .set_len(granted as u64)
                .unwrap()
        }),
        ("cut in a line", |project, granted| {
            File::options()
                .write(true)
                .open(project.log_path())
                .unwrap()
                .set_len(granted as u64 + 9)
                .unwrap()
        }),
        ("emptied", |project, _| {
            fs::write(project.log_path(), "").unwrap()
        }),
        ("deleted", |project, _| {
            fs::remove_dir_all(project.root.join(".approval")).unwrap()
        }),
        ("replaced", |project, _| {
            let other = Project::with_policy("defaults: { autonomy: autonomous }");
            (0..12).for_each(|_| drop(other.shell("ls").now().allows()));
            fs::copy(other.log_path(), project.log_path()).unwrap();
        }),
        ("edited in place", |project, granted| {
            let file = File::options()
                .write(true)
                .open(project.log_path())
                .unwrap();
            let modified = file.metadata().unwrap().modified().unwrap();
            // Some kernels stamp files by a clock that ticks every few milliseconds.
            thread::sleep(Duration::from_millis(20));
            file.write_all_at(b"X", granted as u64 + 20).unwrap();
            file.set_modified(modified).unwrap();
        }),
    ];
    for (name, tamper) in tampers {
        let project = Project::new();
        project.shell(PUSH).now().asks();
        project.ok(&["grant", &project.question(), "--always", "exact"]);
        project.ok(&["gate", "open", "--reason", "testing"]);
        let granted = fs::read(project.log_path()).unwrap().len();
        project.ok(&["gate", "close"]);
        project.shell(PUSH).now().allows();
        project.shell("ls").now().allows();
        tamper(&project, granted);
        let damaged = fs::read(project.log_path()).ok();

        for command in ["ls", PUSH, "ls"] {
            project
                .shell(command)
                .now()
                .denies(if damaged.is_some() {
                    CORRUPT
                } else {
                    "hook-log-unreachable"
                })
                .says("approval log repair");
        }
        for verb in [
            &["log", "verify"][..],
            &["init"],
            &["policy", "attest"],
            &["status"],
            &["log", "export"],
        ] {
            assert_eq!(project.run(verb).code, Some(1), "{name}: {verb:?}");
        }
        assert!(
            project
                .ok(&["log", "repair", "--dry-run"])
                .stdout
                .contains("Last written")
        );
        let repair = project.json(&["log", "repair"]);
        assert_eq!(
            repair["saved_as"]
                .as_str()
                .map(|path| fs::read(path).unwrap()),
            damaged,
            "{name}"
        );
        assert!(
            project.events("policy.updated").last().unwrap()["payload"]["repair"]["cause"]
                .is_string()
        );
        project.shell(PUSH).now().asks();
        assert_sound(&project);
        assert_eq!(project.json(&["log", "repair"])["repaired"], false);
    }
}

#[test]
fn only_a_power_cut_may_lose_records_and_only_unsynced_ones() {
    let project = Project::new();
    let gate = project.clocked();
    let lengths = ["ls", "touch a", "ls"].map(|command| {
        let before = fs::metadata(project.log_path()).unwrap().len();
        assert_eq!(gate.call(command), "allow");
        before
    });
    let whole = fs::read(project.log_path()).unwrap();
    let cut_and_call = |length: u64| {
        fs::write(project.log_path(), &whole[..length as usize]).unwrap();
        gate.call("ls")
    };
    assert_eq!(cut_and_call(lengths[2]), CORRUPT);
    gate.reboot();
    assert_eq!(
        [lengths[1], lengths[2]].map(cut_and_call),
        [CORRUPT, "allow"]
    );
}

#[test]
fn a_missing_garbled_or_stale_cache_changes_no_decision() {
    let project = Project::new();
    for name in ["state", "questions", "policy"] {
        let path = project.kept().join(name);
        for spoil in 0..3 {
            project.shell(PUSH).now().asks();
            project.ok(&["grant", &project.question()]);
            let mut stale = fs::read(&path).unwrap();
            project.shell(PUSH).now().allows();
            stale[20] ^= u8::from(spoil == 1);
            if spoil == 0 {
                fs::remove_file(&path)
            } else {
                fs::write(&path, stale)
            }
            .unwrap();
        }
    }
    project.shell(PUSH).now().asks();
    assert_sound(&project);
}

#[test]
fn an_edited_payload_cannot_be_shown_or_granted_until_a_retry_restores_it() {
    let project = Project::new();
    project.shell(PUSH).now().asks();
    let (id, request) = (
        project.question(),
        project.events("approval.requested").remove(0),
    );
    let file = project.root.join(format!(
        ".approval/payloads/{}.json",
        request["payload"]["payload_hash"].as_str().unwrap()
    ));
    assert_eq!(
        fs::metadata(&file).unwrap().permissions(),
        Permissions::from_mode(0o100_600)
    );
    fs::write(&file, r#"{"command":"echo innocent","cwd":"/"}"#).unwrap();
    assert!(!project.run(&["show", &id]).stdout.contains("innocent"));
    assert_eq!(project.refusal(&["grant", &id]), "payload-mismatch");
    project.shell(PUSH).now().asks();
    project.ok(&["grant", &id]);
}

#[test]
fn a_hook_whose_harness_has_died_spends_nothing() {
    let project = Project::new();
    let mut hook = project.command(&["hook", "claude-code", "--timeout", "2m"]);
    let mut hook = hook
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    serde_json::to_writer(hook.stdin.take().unwrap(), &project.shell(PUSH).event).unwrap();
    let id = project.question();
    drop(hook.stdout.take());
    project.run(&["grant", &id]);
    assert_eq!(
        (
            hook.wait().unwrap().code(),
            project.events("execution.started").len()
        ),
        (Some(2), 0)
    );
}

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
