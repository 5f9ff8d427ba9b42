//! The classifier, called directly on a real checkout. No command here is executed.

mod embedded;
mod properties;
mod shell;
mod tasks;
mod uncommitted;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use approval_gate::engine::call::{Action, Reach, ToolCall};
use approval_gate::engine::class::Class;
use approval_gate::engine::classify::{
    Context, Finding, Settings, Target, Token, classify, highlight, rules_page,
};
use approval_gate::engine::verdict::{Code, Denial};
use serde_json::Value;

use crate::support::{BINARY, Project};

const UNASKED: &str = "read.shell read.vcs.remote read.web read.service files.write.workspace files.delete.scratch exec.local deps.install vcs.commit.branch vcs.push.branch";

/// On the pushed branch `feature/x`, with ignored build output and secrets.
struct Checkout {
    project: Project,
    settings: Settings,
    remote: bool,
}

impl Checkout {
    fn new() -> Self {
        let project = Project::bare();
        let files = "APPROVAL.md README.md notes.txt package.json src/lib.rs src/main.rs src/handlers/mod.rs scripts/gen_fixtures.py tests/fixtures/rows.csv .env build/bundle.tgz target/debug/app \
            node_modules/.bin/tsc .approval/log/events.jsonl";
        files
            .split_whitespace()
            .for_each(|file| project.write(file, "text\n"));
        project.write(
            ".gitignore",
            ".env\n.approval\n/build/\n/target/\nnode_modules/\n",
        );
        std::os::unix::fs::symlink(".env", project.root.join("innocent")).unwrap();
        let checkout = Self {
            project,
            settings: Settings {
                native: true,
                ..Settings::default()
            },
            remote: false,
        };
        for step in [
            "add .",
            "commit -m Start",
            "switch -c feature/x",
            "update-ref refs/remotes/origin/main HEAD",
            "update-ref refs/remotes/origin/feature/x HEAD",
        ] {
            checkout.git(step);
        }
        checkout
    }

    fn git(&self, step: &str) {
        let mut git = self.project.program("git");
        let ran = git
            .args([
                "-c",
                "user.name=owner",
                "-c",
                "user.email=owner@example.com",
            ])
            .args(step.split(' '))
            .output()
            .unwrap();
        assert!(ran.status.success(), "{step}: {ran:?}");
    }

    fn with_context<T>(&self, out_of_time: bool, ask: impl FnOnce(&Context<'_>) -> T) -> T {
        // The scratch folder may itself lie in /tmp, so the folder above the project is made the home.
        let home = self.project.root.parent();
        ask(&Context {
            root: &self.project.root,
            home,
            temp: &[PathBuf::from("/tmp")],
            core_files: &[
                self.project.root.join("APPROVAL.md"),
                Path::new(BINARY).canonicalize().unwrap(),
            ],
            log_folders: &[self.project.root.join(".approval/log")],
            settings: &self.settings,
            remote: self.remote,
            out_of_time: &|| out_of_time,
        })
    }

    fn act(&self, action: Action) -> Result<Vec<Finding>, Denial> {
        let call = ToolCall::new(
            "mcp__db__query",
            Value::Null,
            action,
            self.project.root.to_str().unwrap(),
        );
        self.with_context(false, |context| classify(&call, context))
    }

    fn shell(&self, command: &str) -> Result<Vec<Finding>, Denial> {
        self.act(ToolCall::shell(command, "").action)
    }

    /// The classes that the default policy would not let run.
    fn asks(&self, command: &str) -> Vec<String> {
        asking(self.shell(command).unwrap())
    }
}

fn asking(findings: Vec<Finding>) -> Vec<String> {
    let mut classes: Vec<String> = findings
        .iter()
        .map(|finding| finding.class.to_string())
        .collect();
    classes.retain(|class| !UNASKED.split(' ').any(|unasked| unasked == class));
    classes.sort();
    classes.dedup();
    classes
}

/// Each command of the case file, with its heading.
fn cases() -> Vec<(&'static str, String)> {
    let sections = include_str!("../../data/commands/cases.txt")
        .split("\n## ")
        .skip(1)
        .filter_map(|section| section.split_once('\n'));
    sections
        .flat_map(|(class, lines)| {
            lines
                .lines()
                .filter(|line| !line.is_empty())
                .map(move |line| (class, line.replace('␤', "\n")))
        })
        .collect()
}

#[test]
fn each_case_has_its_class() {
    let checkout = Checkout::new();
    let judged = cases()
        .into_iter()
        .map(|(class, command)| (class, checkout.asks(&command), command));
    let wrong = judged.filter(|(class, asks, _)| {
        if *class == "unasked" {
            !asks.is_empty()
        } else {
            !asks.iter().any(|asked| asked == class)
        }
    });
    assert_eq!(wrong.collect::<Vec<_>>(), []);
}

#[test]
fn labelled_commands_run_or_stop_and_none_is_looser_without_a_disk() {
    let mut checkout = Checkout::new();
    // These files are model-written and model-labelled.
    let files = [
        include_str!("../../data/commands/labelled.jsonl"),
        include_str!("../../data/commands/programs.jsonl"),
        include_str!("../../data/commands/embedded.jsonl"),
    ];
    let mut wrong = Vec::new();
    for line in files.into_iter().flat_map(str::lines) {
        let row: Value = serde_json::from_str(line).unwrap();
        let (command, harmless) = (row["command"].as_str().unwrap(), row["expect"] == "allow");
        checkout.remote = false;
        if checkout.asks(command).is_empty() != harmless {
            wrong.push(command.to_owned());
        }
        checkout.remote = true;
        if !harmless && checkout.asks(command).is_empty() {
            wrong.push(format!("remote: {command}"));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_hard_reset_names_its_revision_unless_the_command_has_moved_the_head() {
    let checkout = Checkout::new();
    let revision = |command| {
        let mut findings = checkout.shell(command).unwrap().into_iter();
        findings.find_map(|finding| match finding.target? {
            Target::Reset { revision, .. } => Some(revision),
            _ => None,
        })
    };
    assert_eq!(revision("git reset --hard HEAD~2").unwrap(), "HEAD~2");
    assert_eq!(revision("git reset --hard"), None);
    assert_eq!(revision("git switch main && git reset --hard HEAD~2"), None);
}

#[test]
fn git_facts_come_from_the_repository() {
    let checkout = Checkout::new();
    let Some(Target::Push { remote, branch, .. }) =
        checkout.shell("git push").unwrap().remove(0).target
    else {
        panic!("no target")
    };
    assert_eq!((remote.as_str(), branch.as_str()), ("origin", "feature/x"));
    checkout.git("commit --allow-empty -m Local");
    assert!(
        checkout
            .asks("git commit --amend; git rebase -i HEAD~1")
            .is_empty()
    );
    checkout.git("update-ref refs/remotes/origin/feature/x HEAD");
    assert_eq!(
        checkout.asks("git rebase origin/main"),
        ["vcs.history.rewrite"]
    );
    checkout.git("config push.default upstream");
    checkout.git("config branch.feature/x.merge refs/heads/main");
    assert_eq!(checkout.asks("git push"), ["vcs.push.main"]);
}

#[test]
fn only_a_policy_with_our_classes_loosens_a_push_or_a_removal() {
    let ours = Project::bare();
    ours.ok(&["init"]);
    let default = fs::read_to_string(ours.root.join("APPROVAL.md")).unwrap();
    let theirs = Project::bare();
    theirs.ok(&["init"]);
    let lines: Vec<&str> = default
        .lines()
        .filter(|line| !line.contains("vcs.discard"))
        .collect();
    theirs.write("APPROVAL.md", lines.join("\n"));
    for (project, class) in [
        (ours, "files.write.workspace"),
        (theirs, "files.delete.out_of_scope"),
    ] {
        let shown = project.run(&["hook", "classify", "--", "rm src/../notes.txt"]);
        assert!(format!("{shown:?}").contains(class), "{shown:?}");
    }
    let mut checkout = Checkout::new();
    for (command, class) in [
        ("git push", "vcs.push.main"),
        ("git push origin", "vcs.push.main"),
        ("git clone . /tmp/copy", "network.call"),
        ("rsync -a src/ /tmp/copy/", "network.call"),
        ("npm publish --dry-run", "release.publish"),
        ("gh release download v1 -D /tmp/assets", "release.publish"),
        ("rm \"$PWD/notes.txt\"", "files.delete.out_of_scope"),
        ("f=notes.txt; command rm $f", "files.delete.out_of_scope"),
    ] {
        checkout.settings.native = true;
        assert!(checkout.asks(command).is_empty(), "{command}");
        checkout.settings.native = false;
        assert_eq!(checkout.asks(command), [class], "{command}");
    }
    let plain = "git push origin feature/x; d=build; rm notes.txt /tmp/a $d/bundle.tgz";
    assert!(checkout.asks(plain).is_empty());
}

#[test]
fn ignoring_a_tracked_folder_does_not_make_it_scratch() {
    let checkout = Checkout::new();
    checkout
        .project
        .write(".gitignore", "\u{feff}generated/\r\nsrc\r\n");
    checkout.project.write("generated/a", "");
    assert!(checkout.asks("rm -rf generated").is_empty());
    assert_eq!(checkout.asks("rm -rf src"), ["files.delete.out_of_scope"]);
}

#[test]
fn the_policy_adds_programs_tools_and_paths_but_loosens_no_guard() {
    let mut checkout = Checkout::new();
    checkout.settings.commands = [
        ("acme", Class::EXEC_LOCAL),
        ("acme deploy", Class::RELEASE_PUBLISH),
        ("approval", Class::READ_SHELL),
        ("rm", Class::READ_SHELL),
    ]
    .map(|(name, class)| (name.into(), class))
    .into();
    checkout.settings.tools = vec![("mcp__db__*".into(), Class::DATA_DELETE)];
    checkout.settings.protected = vec![("src/handlers/".into(), Class::POLICY_EDIT)];
    assert!(checkout.asks("acme build").is_empty());
    assert_eq!(checkout.asks("acme -v deploy"), ["release.publish"]);
    assert_eq!(checkout.asks("approval grant 1"), ["gate.decide"]);
    assert_eq!(checkout.asks("rm src/handlers/mod.rs"), ["policy.edit"]);
    assert_eq!(checkout.asks("mv src lib"), ["policy.edit"]);
    assert_eq!(
        asking(checkout.act(Action::Unknown).unwrap()),
        ["data.delete"]
    );
}

#[test]
fn file_tools_are_judged_where_they_land() {
    let checkout = Checkout::new();
    let write = |file: &str| {
        asking(
            checkout
                .act(Action::Write {
                    file: file.into(),
                    content: String::new(),
                })
                .unwrap(),
        )
    };
    let read = |path: &str| {
        asking(
            checkout
                .act(Action::Read {
                    paths: vec![path.into()],
                    reach: Reach::File,
                })
                .unwrap(),
        )
    };
    assert!(write("src/[id].rs").is_empty() && read(".env.example").is_empty());
    assert_eq!(write("src/../.Claude/settings.json"), ["policy.core"]);
    assert_eq!(write("~/.bashrc"), ["files.write.guarded"]);
    assert_eq!(read("innocent"), ["account.credential"]);
    assert_eq!(read("**/*.{rs,env}"), ["account.credential"]);
}

#[test]
fn a_finding_names_its_rule_and_segment() {
    let command = "ls && pip install requests";
    let finding = Checkout::new().shell(command).unwrap().pop().unwrap();
    assert_eq!(
        (&*finding.rule, finding.span),
        ("pip install", Some(6..command.len()))
    );
    assert_eq!(
        highlight("ls -l 'a' # b"),
        [
            (0..2, Token::Program),
            (3..5, Token::Flag),
            (6..9, Token::String),
            (10..13, Token::Comment)
        ]
    );
}

#[test]
fn input_past_the_limits_is_refused() {
    let checkout = Checkout::new();
    let nest = |open: &str, close: &str| format!("{}ls{}", open.repeat(5000), close.repeat(5000));
    for command in [
        "x".repeat((1 << 20) + 1),
        nest("$(", ")"),
        nest("( ", " )"),
        nest("${a:-", "}"),
        nest("nice ", ""),
        nest("f() ", ""),
    ] {
        assert_eq!(
            checkout.shell(&command).unwrap_err().code,
            Code::Unparseable,
            "{command:.20}"
        );
    }
    assert_eq!(
        checkout
            .shell(&format!("a=x{}", "; a=$a$a".repeat(40)))
            .unwrap_err()
            .code,
        Code::Deadline
    );
    let late = checkout.with_context(true, |context| {
        classify(&ToolCall::shell("ls", ""), context)
    });
    assert_eq!(late.unwrap_err().code, Code::Deadline);
}

#[test]
fn a_git_that_hangs_ends_in_a_denial() {
    let checkout = Checkout::new();
    // Git waits for a writer when it opens this.
    let mut fifo = checkout.project.program("mkfifo");
    assert!(fifo.arg(".git/packed-refs").status().unwrap().success());
    for command in ["git reset --soft origin/main", "git commit --amend"] {
        let started = Instant::now();
        let classified = checkout.with_context(false, |context| {
            let context = Context {
                out_of_time: &|| started.elapsed() > Duration::from_millis(300),
                ..*context
            };
            classify(&ToolCall::shell(command, ""), &context)
        });
        assert_eq!(classified.unwrap_err().code, Code::Deadline, "{command}");
    }
}

#[test]
fn the_rules_page_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/rules.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, rules_page()).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == rules_page(),
        "run `UPDATE_DOCS=1 cargo test --test it rules_page`"
    );
}
