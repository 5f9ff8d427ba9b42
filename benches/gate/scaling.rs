//! Commands, payloads, policies, queues and checkouts at ten and a hundred times the usual size.

use std::fs;

use serde_json::json;

use crate::Bench;
use crate::calls::{ALLOW, call};
use crate::timing::{Table, run};

pub fn scaling(bench: &Bench) {
    let projects = [1, 10, 100].map(|times| {
        (
            times,
            ["plain", "policy", "queue"].map(|name| bench.project(&format!("{name}-{times}"))),
        )
    });
    let mut table = Table::default();
    for (times, [plain, ruled, crowded]) in &projects {
        let command = vec!["grep -n needle src/main.rs | head -5"; 3 * times].join(" && ");
        table.case(format!("a command of {} bytes", command.len()), move |_| {
            call(plain, &plain.shell("c", &command)).printing(ALLOW)
        });

        let write = plain.event("w", "Write", json!({ "file_path": plain.root.join("src/a.rs"), "content": "let a = \"b\";\n".repeat(800 * times) }));
        table.case(format!("a write of {} KB", 10 * times), move |_| {
            call(plain, &write).printing(ALLOW)
        });

        let (path, rules) = (
            ruled.root.join("APPROVAL.md"),
            (40..40 * times).map(|rule| format!("  team.task-{rule}: {{ autonomy: manual }}\n")),
        );
        fs::write(
            &path,
            fs::read_to_string(&path).unwrap().replacen(
                "classes:\n",
                &format!("\nclasses:\n{}", rules.collect::<String>()),
                1,
            ),
        )
        .unwrap();
        ruled.run(&["policy", "attest"]);
        table.case(format!("a read, under {} rules", 40 * times), move |_| {
            call(ruled, &ruled.shell("p", "ls")).printing(ALLOW)
        });

        let waiting = 10 * times;
        (0..waiting).for_each(|index| {
            drop(crowded.ask(
                &format!("q{index}"),
                &format!("npm install package-{index}"),
            ))
        });
        table.case(format!("a read, with {waiting} waiting"), move |_| {
            call(crowded, &crowded.shell("r", "ls")).printing(ALLOW)
        });
        table.case(format!("a retry, with {waiting} waiting"), move |_| {
            call(crowded, &crowded.shell("a", "npm install package-0")).printing("hook-timeout")
        });
        table.case(format!("queue, with {waiting} waiting"), move |_| {
            run(crowded.command(&["queue"]), b"").printing("package-0")
        });
    }
    table.print("Larger inputs", 60);
}

/// The calls that make the classifier look at the project's files.
pub fn checkout(bench: &Bench) {
    let projects = [100, 10_000].map(|files| {
        let project = bench.project(&format!("files-{files}"));
        for file in 0..files {
            let folder = project
                .root
                .join(format!("src/part{}/unit{}", file / 200, file / 20));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(format!("file{file}.rs")), "fn main() {}\n").unwrap();
        }
        let manifest = json!({ "scripts": { "build": "tsc -p . && vite build" } });
        fs::write(project.root.join("package.json"), manifest.to_string()).unwrap();
        assert!(
            project
                .program("git", &["add", "."])
                .status()
                .unwrap()
                .success()
        );
        (files, project)
    });
    let edit = "python3 - <<'EOF'\nfrom pathlib import Path\np = Path('src/a.rs')\np.write_text(p.read_text().replace('a', 'b'))\nEOF";
    let commands = [
        "ls",
        "rg needle",
        "git add -A",
        "rm src/part0/unit0/file0.rs",
        "npm run build",
        edit,
    ];
    let mut table = Table::default();
    for (files, project) in &projects {
        for command in commands {
            table.case(format!("{command:.13}, among {files} files"), move |_| {
                call(project, &project.shell("c", command)).printing(ALLOW)
            });
        }
    }
    table.print("Larger checkouts", 100);
}
