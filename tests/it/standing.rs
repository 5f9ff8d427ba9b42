//! Grants that stand for later calls.

use approval_gate::engine::time::{HOUR, MINUTE};
use serde_json::json;

use crate::support::Project;

/// Asks about `command`, and grants it with these flags.
fn stand(project: &Project, command: &str, flags: &[&str]) -> String {
    project.shell(command).now().asks();
    let id = project.pending().pop().unwrap();
    project.ok(&[&["grant", &id, "--always"], flags].concat());
    id
}

#[test]
fn a_rule_covers_its_own_class_for_its_own_agent_and_session() {
    let project = Project::new();
    project.write("src/lib.rs", "");
    let id = stand(&project, "pip install httpx", &["rule"]);
    project
        .shell("pip install rich && ls")
        .now()
        .allows()
        .says(&id);
    let (start, grant) = (
        &project.events("execution.started")[0],
        &project.events("approval.granted")[0],
    );
    assert_eq!(start["payload"]["standing_seq"], grant["seq"]);

    project.shell("pip install x && rm -rf src").now().asks();
    project.shell("pip install x && npm install x").now().asks();
    project
        .shell("pip install x")
        .with(&["--as", "agent:other"])
        .now()
        .asks();
    project
        .shell("pip install y")
        .set("session_id", "s2")
        .now()
        .asks();
}

#[test]
fn it_ends_when_revoked_or_when_its_time_is_up() {
    let project = Project::new();
    let id = stand(&project, "npm publish", &["exact", "--for", "ever"]);
    stand(&project, "pip install httpx", &["rule", "--for", "1h"]);
    for _ in 0..3 {
        project
            .shell("npm publish")
            .set("session_id", "s2")
            .now()
            .allows();
    }
    project.shell("npm publish --tag next").now().asks();
    assert_eq!(
        project.json(&["standing", "list"])["standing"][0]["id"],
        json!(id)
    );
    project.ok(&["standing", "revoke", &id]);
    project.shell("npm publish").now().asks();

    let gate = project.clocked();
    let call = || gate.step(&mut gate.attempt("claude-code", "pip install rich"));
    gate.pass(HOUR - MINUTE);
    assert_eq!(call(), "allow");
    gate.pass(2 * MINUTE);
    assert_ne!(call(), "allow");
}

#[test]
fn revoking_takes_back_the_unspent_grant_too() {
    let project = Project::new();
    let id = stand(&project, "npm publish", &["exact"]);
    project.ok(&["revoke", &id]);
    project.shell("npm publish").now().asks();
}

#[test]
fn a_folder_and_a_host_reach_no_further() {
    let project = Project::new();
    let write = |path: &str| {
        project
            .tool("Write", json!({ "file_path": path, "content": "" }))
            .now()
    };
    write("/srv/notes/a.md").asks();
    project.ok(&["grant", &project.question(), "--always", "folder"]);
    write("/srv/notes/deep/b.md").allows();
    write("/srv/notes-old/b.md").asks();
    write("/srv/notes/../b.md").asks();
    project.shell("rm -rf /srv/notes/deep").now().asks();

    stand(
        &project,
        "curl -d a=1 https://api.example.com/one",
        &["host"],
    );
    project
        .shell("curl -X POST https://api.example.com/two")
        .now()
        .allows();
    project
        .shell("curl -d a=1 https://api.example.com.example.net/")
        .now()
        .asks();
    project
        .shell("curl -d a=1 https://api.example.com/ https://example.net/")
        .now()
        .asks();
}

#[test]
fn it_settles_the_waiting_questions_that_it_covers() {
    let project = Project::new();
    let (covered, covered_id) = project.shell("pip install rich").ask();
    let (mut other, other_id) = project.shell("npm publish").ask();
    project.shell("pip install httpx").now().asks();
    let granted = project.json(&["grant", &project.pending()[2], "--always", "rule"]);
    assert_eq!(granted["also_granted"], json!([covered_id]));
    covered.answer().allows();
    assert!(other.is_running() && project.question() == other_id);
}

#[test]
fn some_classes_never_stand() {
    let project = Project::new();
    project.write(".env", "");
    for (command, reach) in [
        ("cat .env", "exact"),
        ("echo >> AGENTS.md", "exact"),
        ("echo >> APPROVAL.md", "folder"),
        ("eval \"$X\"", "rule"),
        ("npm publish", "host"),
        ("psql -c 'drop table a'", "rule"),
        ("ls | xargs rm -rf", "rule"),
        ("ssh box <<E\nls\nE", "rule"),
        ("cat <<E | kubectl apply -f -\na\nE", "rule"),
        ("acme --token swordfish", "rule"),
    ] {
        project.shell(command).now().asks();
        let id = project.pending().pop().unwrap();
        assert_eq!(
            project.refusal(&["grant", &id, "--always", reach]),
            "standing-not-possible",
            "{command}"
        );
    }
    stand(&project, "eval \"$Y\"", &["exact"]);
    project.shell("eval \"$Y\"").now().allows();
    project.shell("eval \"$Y\"").now().allows();
}

#[test]
fn it_covers_neither_a_floor_nor_a_class_made_human_only() {
    let project = Project::with_policy("classes: { deps.add: { autonomy: manual } }");
    stand(&project, "pip install httpx", &["rule", "--for", "ever"]);
    for _ in 0..3 {
        let call = project.shell("pip install rich");
        call.now().allows();
        call.finish(true);
    }
    project
        .shell("pip install rich")
        .now()
        .asks()
        .says("failed in a row");
    project.amend_policy("manual", "human-only");
    project
        .shell("pip install rich")
        .now()
        .denies("hook-class-human-only");
}

#[test]
fn revoking_takes_back_what_it_granted_along_the_way() {
    let project = Project::new();
    project.shell("pip install own").now().asks();
    project.ok(&["grant", &project.question()]);
    project.shell("pip install rich").now().asks();
    let covered = project.question();
    let id = stand(&project, "pip install httpx", &["rule"]);
    assert_eq!(
        project.json(&["revoke", &id])["also_revoked"],
        json!([covered])
    );
    project.shell("pip install rich").now().asks();
    project.shell("pip install own").now().allows();
}

#[test]
fn a_rule_covers_nothing_much_worse_than_what_was_seen() {
    let cases: [(&str, &str, &[&str]); 21] = [
        (
            "cd staging && terraform apply",
            "pwd; cd ./staging/ && terraform apply 2>&1 | tail",
            &[
                "cd prod && terraform apply",
                "terraform apply",
                "(cd prod; terraform apply)",
            ],
        ),
        (
            "NS=dev; kubectl delete pod -n $NS a-1",
            "NS=dev\nkubectl delete pod -n $NS b-2",
            &["NS=prod; kubectl delete pod -n $NS a-1"],
        ),
        (
            "for p in a b; do kubectl delete pod $p; done",
            "for p in a b; do kubectl delete pod $p; done; ls",
            &["for p in --all; do kubectl delete pod $p; done"],
        ),
        (
            "pgrep vite | xargs kill",
            "pgrep vite | xargs kill; ls",
            &["pgrep . | xargs kill"],
        ),
        (
            "ssh box sudo ls",
            "ssh box sudo ls 2>/dev/null",
            &["ssh box sudo reboot"],
        ),
        (
            "kubectl scale deploy a --replicas 3",
            "kubectl scale deploy a --replicas 4",
            &["kubectl scale deploy a --replicas 0"],
        ),
        ("rm -rf /srv", "rm -rf /srv; ls", &["rm -rf /home"]),
        (
            "rm -rf /home/ann/old",
            "rm -rf /home/ann/old; ls",
            &["rm -rf /home/ann/work"],
        ),
        (
            "cat > /srv/old/a <<E\na\nE",
            "cat > /srv/old/b <<E\nb\nE",
            &["cat > /srv/b <<E\nb\nE"],
        ),
        (
            "git push origin develop",
            "git push origin develop; pwd",
            &["git push origin main"],
        ),
        (
            "./scripts/deploy.sh staging",
            "./scripts/deploy.sh staging; pwd",
            &["./scripts/deploy.sh prod"],
        ),
        (
            "rm -rf /srv/old/a",
            "rm -rf /srv/old/b /srv/old/c",
            &[
                "rm -rf ~",
                "rm -rf /srv/old",
                "rm -rf /srv/old/*",
                "rm -rf /srv/old/b /srv/b",
                "rm -rf $X",
            ],
        ),
        (
            "cp a /usr/local/bin/a",
            "cp b /usr/local/bin/b",
            &["cp a ~/.bashrc"],
        ),
        (
            "git clean -fd",
            "ls && git clean -fd",
            &["git clean -fdx", "F=-x; git clean -fd $F"],
        ),
        (
            "git push -f origin topic",
            "git push -f origin topic && ls",
            &["git push -f origin other", "git push -f --mirror origin"],
        ),
        (
            "kubectl delete pod a-1",
            "kubectl get pods && kubectl delete pod b-2",
            &[
                "export KUBECONFIG=prod.yml; kubectl delete pod a-1",
                "kubectl delete namespace prod",
                "kubectl delete pod --all",
                "kubectl -n prod delete pod a-1",
            ],
        ),
        (
            "kubectl -n dev delete pod a-1",
            "kubectl -n dev delete pod b-2",
            &["kubectl -n prod delete pod a-1", "kubectl delete pod a-1"],
        ),
        (
            "kill -9 4100",
            "kill -9 4200",
            &["kill -9 -1", "pgrep a | xargs kill -9"],
        ),
        ("sudo ls", "sudo ls; pwd", &["sudo pwd", "sudo -u other ls"]),
        (
            "acme cloud db show a.json",
            "acme cloud db show b.json",
            &[
                "acme cloud db drop a.json",
                "acme cloud db show a.json --purge",
                "acme cloud db show *.json",
            ],
        ),
        (
            "curl -X POST https://a.example/one",
            "curl -X POST https://a.example/two",
            &[
                "curl -X POST https://b.example/",
                "curl -X DELETE https://a.example/one",
            ],
        ),
    ];
    for (seen, alike, worse) in cases {
        let project = Project::new();
        stand(&project, seen, &["rule"]);
        assert!(project.shell(alike).now().allowed, "{alike}");
        for command in worse {
            assert!(!project.shell(command).now().allowed, "{command}");
        }
    }
}
