//! The log's format, against a store that approval.md wrote and its verdicts on damaged copies.

use std::fs::{self, File};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use approval_gate::engine::json::canonicalize;
use approval_gate::engine::log::{self, Batch, Draft, End, Event, Position};
use approval_gate::engine::time::Timestamp;
use serde_json::{Value, json};

use crate::support::Project;

fn peer(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/data/peer-store")
        .join(path)
}

fn read_json(path: &str) -> Value {
    serde_json::from_slice(&fs::read(peer(path)).unwrap()).unwrap()
}

fn with_peer_store(folder: &str) -> Project {
    let project = Project::bare();
    project.write(
        "APPROVAL.md",
        fs::read(peer(folder).join("policy.md")).unwrap(),
    );
    for part in ["log", "payloads"] {
        for file in fs::read_dir(peer(folder).join("store").join(part))
            .unwrap()
            .map(Result::unwrap)
        {
            project.write(
                Path::new(".approval").join(part).join(file.file_name()),
                fs::read(file.path()).unwrap(),
            );
        }
    }
    project
}

fn walk(bytes: &[u8]) -> (Vec<u64>, log::Walked, File) {
    let mut file = tempfile::tempfile().unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
    let mut seen = Vec::new();
    let walked = log::walk(&file, Position::default(), bytes.len() as u64, |record| {
        seen.push(record.seq);
        ControlFlow::Continue(())
    });
    (seen, walked.unwrap(), file)
}

#[test]
fn a_store_of_approval_md_opens_whole() {
    let (project, expected) = (with_peer_store(""), read_json("expected.json"));
    let before = fs::read(project.log_path()).unwrap();
    let verified = project.json(&["log", "verify"]);
    assert!(
        ["status", "records", "head"]
            .iter()
            .all(|key| verified[key] == expected["log_verify"][key]),
        "{verified}"
    );
    project.shell("ls").now().denies("hook-store-unregistered");
    project.ok(&["init"]);
    assert_eq!(
        (
            fs::read(project.log_path()).unwrap(),
            project.ok(&["log", "export"]).stdout.into_bytes()
        ),
        (before.clone(), before)
    );

    let keys = |queue: &Value| {
        queue["pending"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| {
                ["action_key", "task", "class", "seq", "requested_ts"].map(|key| row[key].clone())
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(keys(&project.json(&["queue"])), keys(&expected["queue"]));
    let case = expected["cases"]
        .as_array()
        .unwrap()
        .iter()
        .find(|case| case["action_key"] == "hook:s-beta:t17:release.publish")
        .unwrap();
    let retry = project
        .tool("Bash", case["tool_input"].clone())
        .set("cwd", "/tmp/project")
        .with(&["--as", "agent:beta"]);
    project.ok(&["grant", "hook:s-beta:t17:release.publish"]);
    retry.now().allows();
    retry.now().asks();
    assert_eq!(
        project.refusal(&["grant", "hook:s-alpha:t02:vcs.push.main"]),
        "already-decided"
    );
    project
        .shell("frobnicate")
        .now()
        .denies("hook-unclassified");
    project.shell("eval \"$X\"").now().denies("hook-opaque");
    project.ok(&["log", "verify"]);
}

#[test]
fn a_lone_surrogate_verifies_and_can_be_listed() {
    let project = with_peer_store("lone-surrogate");
    assert_eq!(project.json(&["log", "verify"])["status"], "clean");
    assert!(project.ok(&["log", "tail"]).stdout.contains("🚀\u{fffd}…"));
}

#[test]
fn each_damaged_log_gets_the_verdict_of_approval_md() {
    let project = Project::bare();
    for (name, mut expected) in read_json("tampered/expected.json")
        .as_object()
        .unwrap()
        .clone()
    {
        match name.as_str() {
            "duplicate-key.jsonl" => {
                expected =
                    json!({ "status": "corrupt", "reason": "malformed-line", "exit_code": 1 })
            }
            "bom.jsonl" => expected = json!({ "status": "clean", "exit_code": 0 }),
            _ => {}
        }
        let ran = project.run(&[
            "log",
            "verify",
            "--json",
            "--log",
            peer("tampered").join(&name).to_str().unwrap(),
        ]);
        let found = ran.json();
        assert_eq!(
            [
                &found["status"],
                &found["reason"],
                &found["firstBadSeq"],
                &json!(ran.code)
            ],
            ["status", "reason", "first_bad_seq", "exit_code"].map(|key| &expected[key]),
            "{name}"
        );
    }
}

#[test]
fn changing_any_byte_is_detected() {
    let project = Project::new();
    project.shell("echo 'é\t\"x\" \u{1b} 1e3'").now().allows();
    let mut bytes = fs::read(project.log_path()).unwrap();
    assert_eq!(walk(&bytes).1.end, End::Clean);
    // Hashes cover values, and the case of an escape's hex digit is no part of one.
    let escape = bytes
        .windows(6)
        .position(|text| text == br"\u001b")
        .unwrap();
    for at in 0..bytes.len() {
        for flip in [0x01, 0x20, 0x80] {
            bytes[at] ^= flip;
            let same_value = (at, flip) == (escape + 5, 0x20);
            assert_eq!(
                walk(&bytes).1.end == End::Clean,
                same_value,
                "byte {at} ^ {flip:#x}"
            );
            bytes[at] ^= flip;
        }
    }
}

#[test]
fn records_of_any_length_are_read_once_each_way_across_chunks() {
    let (mut random, mut batch) = (
        fastrand::Rng::with_seed(7),
        Batch::new(Position::default(), Timestamp::default()),
    );
    for seq in 1..=1500 {
        let length = if seq % 500 == 0 {
            700_000
        } else {
            random.usize(0..1500)
        };
        batch
            .push(Draft::new(
                Event::DarkSession,
                &"system:test".parse().unwrap(),
                json!({ "note": "x".repeat(length) }),
            ))
            .unwrap();
    }
    let text = batch.text();
    let (seen, walked, file) = walk(text.as_bytes());
    assert_eq!(
        (seen, walked.intact, walked.end),
        ((1..=1500).collect(), batch.end(), End::Clean)
    );
    let mut backwards = Vec::new();
    log::read_back(&file, batch.end(), |record| {
        backwards.push(record.seq);
        ControlFlow::Continue(())
    })
    .unwrap();
    assert!(backwards.into_iter().eq((1..=1500).rev()));

    for _ in 0..8 {
        let cut = &text.as_bytes()[..random.usize(..text.len())];
        let whole = cut
            .iter()
            .rposition(|byte| *byte == b'\n')
            .map_or(0, |feed| feed + 1);
        let (_, walked, _) = walk(cut);
        assert_eq!(
            (walked.intact.offset, walked.end),
            (whole as u64, End::Torn(cut[whole..].into()))
        );
    }
    let endless = [text.as_bytes(), &vec![b'x'; 3 << 20]].concat();
    assert!(matches!(walk(&endless).1.end, End::Broken(fault) if fault.detail.contains("1 MiB")));
}

/// The test data of RFC 8785 is another project's, so `JCS_TEST_DATA` names a copy.
#[test]
#[ignore = "needs the folders input and output of the RFC 8785 test data"]
fn the_published_pairs_canonicalize() {
    let data = PathBuf::from(std::env::var_os("JCS_TEST_DATA").unwrap());
    let names: Vec<_> = fs::read_dir(data.join("input"))
        .unwrap()
        .map(|file| file.unwrap().file_name())
        .collect();
    assert!(!names.is_empty());
    for name in names {
        let [input, output] = ["input", "output"]
            .map(|side| fs::read_to_string(data.join(side).join(&name)).unwrap());
        assert_eq!(canonicalize(&input).unwrap(), output, "{name:?}");
    }
}
