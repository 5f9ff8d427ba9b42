//! Logs, caches and payloads that were changed behind the gate.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::thread;
use std::time::Duration;

use crate::support::Project;

use super::{CORRUPT, PUSH, assert_sound};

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
