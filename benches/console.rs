//! `cargo bench --bench console` drives the real console in a pseudo-terminal, against real hooks.
//!
//! `BENCH_BINARY` names another build to time, and `BENCH_RECORDS` another length for the long log.
#![expect(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    reason = "a benchmark stops at its first surprise"
)]

#[expect(dead_code, reason = "it is shared with the gate's benchmark")]
#[path = "gate/rig.rs"]
mod rig;
#[expect(dead_code, reason = "it is shared with the tests")]
#[path = "../tests/it/support/terminal.rs"]
mod terminal;
#[expect(dead_code, reason = "it is shared with the gate's benchmark")]
#[path = "gate/timing.rs"]
mod timing;

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use approval_gate::engine::log::Follower;
use rig::Project;
use serde_json::json;
use terminal::Terminal;

const ROUNDS: usize = 21;
const IDLE: Duration = Duration::from_secs(10);

fn report(what: &str, times: Vec<Duration>) {
    let [median, p90] = [5, 9].map(|tenths| timing::quantile(times.clone(), tenths));
    println!("  {what:<44}{median:>9.2} ms median{p90:>9.2} ms p90");
}

/// What `work` gives is dropped once the clock has stopped.
fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let mut given = None;
    timing::time(|| given = Some(work())).wall
}

fn open(project: &Project, ready: &str) -> Terminal {
    let mut console = Terminal::open(&project.command(&[]));
    console.sees(ready);
    console
}

/// Reads `/proc`, so it says nothing on other systems than Linux.
fn report_use(what: &str, console: &Terminal) {
    let cpu = || {
        let threads = fs::read_dir(format!("/proc/{}/task", console.id()))
            .into_iter()
            .flatten();
        let nanos = threads.filter_map(|thread| {
            let counts = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
            counts.split(' ').next()?.parse::<u64>().ok()
        });
        Duration::from_nanos(nanos.sum())
    };
    // Workers that have nothing to do end after ten seconds, and take their counts with them.
    thread::sleep(IDLE + Duration::from_secs(1));
    let before = cpu();
    thread::sleep(IDLE);
    let share = 100.0 * cpu().saturating_sub(before).as_secs_f64() / IDLE.as_secs_f64();
    let status = fs::read_to_string(format!("/proc/{}/status", console.id())).unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!(
            "  {what:<44}{share:>9.3} % of a core, peak memory {}",
            peak.trim()
        );
    }
}

fn first_frame(project: &Project, ready: &str) {
    report(
        "start to the first full frame",
        (0..ROUNDS)
            .map(|_| timed(|| open(project, ready)))
            .collect(),
    );
}

fn answering(project: &Project) {
    let mut console = open(project, "Nothing is waiting");
    let (stamp, written) = mpsc::channel();
    let mut follower = Follower::new(move || stamp.send(Instant::now()).unwrap_or(())).unwrap();
    follower.watch(&project.log()).unwrap();
    let (mut drawn, mut exited) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        let command = format!("pip install package{round}x");
        let event = project
            .shell(&format!("asked{round}"), &command)
            .to_string();
        written.try_iter().for_each(drop);
        let hook = timing::spawn(
            project.hook("claude-code", "1m"),
            event.as_bytes(),
            Stdio::null(),
        );
        console.sees(&format!("┃ {command}"));
        drawn.push(Instant::now() - written.recv().unwrap());
        console.armed();
        let pressed = Instant::now();
        console.press("y");
        exited.push(timing::finish(hook, pressed).printing("\"allow\"").wall);
        console.sees("Nothing is waiting");
        thread::sleep(Duration::from_millis(50));
    }
    report("append to drawn, with its payload", drawn);
    report("key press to the hook's exit", exited);
    report(
        "opening the history",
        vec![timed(|| console.press("3").sees("Decision").id())],
    );
    report(
        "searching the whole log",
        vec![timed(|| console.press("/package7x\r").sees("1 found").id())],
    );
    report_use("idle", &console);
}

fn long_queue(project: &Project) {
    for index in 0..1000 {
        project.ask(&index.to_string(), &format!("pip install package{index}x"));
    }
    first_frame(project, "┃ pip install package0x");
    let mut console = open(project, "1 of 1000");
    let mut next = |key: &str, index| {
        if key == "n" {
            console.lights(key);
        }
        let command = format!("┃ pip install package{index}x");
        timed(|| console.press(key).sees(&command).id())
    };
    let moves = (1..200).map(|index| next("j", index));
    report("moving to the next question", moves.collect());
    let denials = (200..200 + ROUNDS).map(|index| next("n", index));
    report("denying, to the next question", denials.collect());
    report_use("counting down", &console);
}

fn large_payload(project: &Project) {
    let line = |index| format!("line {index}: the quick brown fox jumps over the dog\n");
    let input = json!({ "file_path": project.root.join("AGENTS.md"), "content": (1..=103_000).map(line).collect::<String>() });
    project.send(&project.event("large", "Write", input));
    first_frame(project, "line 1:");
    let mut console = open(project, "line 1:");
    let scroll = |row| timed(|| console.press("J").sees(&format!("↑ {row} above")).id());
    report("scrolling", (1..200).map(scroll).collect());
    report(
        "going to the end",
        vec![timed(|| console.press(">").sees("line 103000:").id())],
    );
    report_use("counting down", &console);
}

fn main() {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let binary =
        env::var_os("BENCH_BINARY").map_or(env!("CARGO_BIN_EXE_approval").into(), PathBuf::from);
    let project = |name, records| {
        Project::new(
            &scratch.path().canonicalize().unwrap(),
            &binary,
            name,
            records,
        )
    };
    let records = env::var("BENCH_RECORDS").map_or(1_000_000, |records| records.parse().unwrap());
    println!("A log of {records} records");
    let long = project("long", records);
    first_frame(&long, "Nothing is waiting");
    answering(&long);
    println!("1,000 pending questions");
    long_queue(&project("queue", 0));
    println!("A payload of 5 MB");
    large_payload(&project("payload", 0));
}
