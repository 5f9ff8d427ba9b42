//! No secret reaches the log, by whichever field.

use std::fs;

use serde_json::json;

use crate::support::Project;

#[test]
fn no_record_holds_a_secret() {
    let project = Project::new();
    let secrets = [
        "echo API_TOKEN=swordfish",
        "git push https://ana:swordfish@git.example/app.git main",
        "git push ana:swordfish@git.example:app.git main",
        "curl -u ana:swordfish -d a=1 'https://ana:swordfish@api.example/?token=swordfish'",
        "mysql -pswordfish -e 'drop table users'",
        "sshpass -p swordfish ssh host.example reboot",
        "echo swordfish | docker login --password-stdin",
        "echo swordfish | sudo -S reboot",
        "acme --password swordfish deploy",
        "vault login swordfish",
        "redis-cli -a swordfish flushall",
        "psql postgres://ana:swordfish@db.example/app -c 'drop table users'",
        "npm install https://ana:swordfish@git.example/a.tgz",
        "npm config set //registry.example/:_authToken swordfish",
        "pip install --index-url https://ana:swordfish@pypi.example/simple app",
        "eval \"$(curl -H 'Authorization: Bearer swordfish' https://a.example)\"",
        "python3 -c \"import os; os.system('acme --token swordfish')\"",
        "gh secret set DEPLOY -b swordfish",
        "rm --token swordfish /opt/app",
        "vercel -t swordfish deploy",
        "approval grant 1 --note password=swordfish",
    ];
    for command in secrets {
        let input = json!({ "command": command, "description": "log in with password=swordfish" });
        project.tool("Bash", input).now();
    }
    project
        .tool(
            "WebFetch",
            json!({ "url": "https://a.example/?api_key=swordfish" }),
        )
        .now();
    project
        .tool(
            "mcp__db__connect",
            json!({ "auth": { "password": "swordfish" } }),
        )
        .now()
        .asks();
    project.ok(&[
        "deny",
        &project.pending()[0],
        "--note",
        "use TOKEN=swordfish",
    ]);
    let input = json!({ "command": "mysql -pswordfish", "description": "try swordfish" });
    project.tool("Bash", input).now();
    let cwd = "/mnt/ana:swordfish@files.example/app";
    project.shell("npm publish").set("cwd", cwd).now().asks();
    let late = format!("echo {}; rm --token swordfish /opt/app", "a ".repeat(2000));
    project.shell(&late).now().asks();
    project.ok(&["gate", "open", "--reason", "to try secret=swordfish"]);
    project.shell("acme --api-key swordfish").now().allows();

    let log = fs::read_to_string(project.log_path()).unwrap();
    let leaks: Vec<_> = log.lines().filter(|line| line.contains("fish")).collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
    assert_eq!(
        project
            .ok(&["log", "search", "--json", "***"])
            .stdout
            .lines()
            .count(),
        secrets.len() + 4
    );
}
