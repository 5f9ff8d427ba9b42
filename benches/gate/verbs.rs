//! What the verbs cost, as the log grows.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::Bench;
use crate::calls::peer;
use crate::timing::{self, Table, run};

const WHOLE_LOG: [&[&str]; 4] = [
    &["log", "verify"],
    &["log", "search", "--class", "release.publish"],
    &["report"],
    &["policy", "replay", "APPROVAL.md"],
];

pub fn flat(bench: &Bench) {
    let mut table = Table::default();
    for (records, project) in bench.projects() {
        let shown = project.ask("shown", "npm publish");
        for verb in [
            &["queue"][..],
            &["status"],
            &["show", &shown],
            &["log", "tail"],
            &["policy", "check", "deps.add"],
        ] {
            let verb: Vec<_> = verb.iter().map(ToString::to_string).collect();
            let name = verb
                .iter()
                .take(2)
                .filter(|word| **word != shown)
                .cloned()
                .collect::<Vec<_>>()
                .join(" ");
            table.case(format!("{name}, {records} records"), move |_| {
                timing::time(|| {
                    drop(project.run(&verb.iter().map(String::as_str).collect::<Vec<_>>()))
                })
            });
        }
        table.case(format!("grant, {records} records"), move |round| {
            let id = project.ask(
                &format!("g{round}"),
                &format!("npm install granted-{round}"),
            );
            run(project.command(&["grant", &id]), b"").printing("granted")
        });
    }
    table.print("Verbs that read no history", 60);
}

pub fn whole_log(bench: &Bench) {
    let (records, project) = &bench.projects()[2];
    let mut table = Table::default();
    table.case("one SHA-256 pass, with no process", |_| {
        timing::time(|| {
            let (mut file, mut hasher, mut buffer) = (
                File::open(project.log()).unwrap(),
                Sha256::new(),
                vec![0; 256 << 10],
            );
            while let read @ 1.. = file.read(&mut buffer).unwrap() {
                hasher.update(&buffer[..read]);
            }
            std::hint::black_box(hasher.finalize());
        })
    });
    table.case("rebuilding the cache", |_| {
        project.forget_cache();
        run(project.command(&["queue"]), b"")
    });
    for verb in WHOLE_LOG {
        table.case(verb.join(" "), move |_| {
            timing::time(|| drop(project.run(verb)))
        });
    }
    let megabytes = fs::metadata(project.log()).unwrap().len() / 1_000_000;
    table.print(
        &format!("Reading all of {records} records, {megabytes} MB"),
        7,
    );
}

/// The two kinds of pass that do much more than read each record.
pub fn heavy(bench: &Bench) {
    let (records, plain) = &bench.projects()[1];
    let signed = bench.project("signed");
    signed.lengthen_signed(*records);
    let policy = fs::read_to_string(plain.root.join("APPROVAL.md")).unwrap();
    let block = "yaml approval-policy\n";
    let scoped = policy.replace(block, &format!("{block}read_scope: {{ roots: [/srv] }}\n"));
    fs::write(plain.root.join("draft.md"), scoped).unwrap();
    let mut table = Table::default();
    for (name, project, verb, printed) in [
        ("log verify", plain, &["log", "verify"][..], "clean"),
        (
            "log verify, one record in four signed",
            &signed,
            &["log", "verify", "--strict"],
            "signatures: ",
        ),
        ("policy replay", plain, &["policy", "replay"], "loosened 0"),
        (
            "policy replay, with another scope",
            plain,
            &["policy", "replay", "draft.md"],
            "loosened 0",
        ),
    ] {
        table.case(name, move |_| {
            run(project.command(verb), b"").printing(printed)
        });
    }
    table.print(
        &format!("Signatures and classifying again, {records} records"),
        5,
    );
}

/// A child's peak counts its parent's, so a small parent, GNU time, does the measuring.
pub fn memory(bench: &Bench) {
    let (records, project) = &bench.projects()[2];
    let time = Path::new("/usr/bin/time");
    if !time.exists() || !cfg!(target_os = "linux") {
        return println!("\nPeak memory needs GNU time, as /usr/bin/time.");
    }
    println!("\nPeak memory, {records} records");
    let (event, report) = (
        project.shell("m", "git status").to_string(),
        bench.base.join("peak"),
    );
    let peak = |name: &str, program: &Path, arguments: &[&str]| {
        let mut command = project.program(time, &["-f", "%M", "-o"]);
        command.args([&report, program]).args(arguments);
        run(command, event.as_bytes());
        let kibibytes: f64 = fs::read_to_string(&report).unwrap().trim().parse().unwrap();
        println!("  {name:<50}{:>7.1} MiB", kibibytes / 1024.0);
    };
    peer().inspect(|peer| peak("cc-toolgate", peer, &[]));
    peak("the hook", &bench.binary, &["hook", "claude-code"]);
    project.forget_cache();
    peak(
        "the hook, rebuilding the cache",
        &bench.binary,
        &["hook", "claude-code"],
    );
    WHOLE_LOG
        .iter()
        .for_each(|verb| peak(&verb.join(" "), &bench.binary, verb));
}
