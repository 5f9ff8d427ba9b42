//! The auditors' routes.

use std::fs;

use super::*;

fn after(cursor: &Value) -> String {
    format!(
        "GET /log/follow?limit=2&from={}&cursor_hash={}",
        cursor["seq"],
        cursor["hash"].as_str().unwrap()
    )
}

#[test]
fn pages_add_up_to_the_log_across_restarts() {
    let (project, _) = controller();
    let auditor = issue(&project, &["compliance", "--auditor"]);
    for _ in 0..6 {
        project.shell("ls").now().allows();
    }
    for restarts in [false, true] {
        let mut server = Server::start(&project, &[]);
        let (mut request, mut records) = ("GET /log/follow?limit=2".to_owned(), Vec::new());
        loop {
            let page = server.call(&request, &auditor, "").body;
            records.extend(page["records"].as_array().unwrap().clone());
            request = after(&page["cursor"]);
            if page["caught_up"] == true {
                break;
            }
            if restarts {
                drop(server);
                server = Server::start(&project, &[]);
            }
        }
        assert_eq!(records, project.records());
        assert_eq!(
            server.call(&request, &auditor, "").body["records"],
            json!([])
        );
        project.shell("ls").now().allows();
        assert_eq!(
            server.call(&request, &auditor, "").body["records"],
            json!([project.records().last()])
        );
        assert_eq!(
            server.call("GET /status", &auditor, "").body,
            project.json(&["status"])
        );
    }
}

#[test]
fn a_wrong_cursor_or_a_changed_log_is_refused() {
    let (project, _) = controller();
    let auditor = issue(&project, &["compliance", "--auditor"]);
    project.shell("ls").now().allows();
    let server = Server::start(&project, &[]);
    for query in [
        "from=1",
        "from=x",
        "limit=0",
        "limit=1001",
        "from=1&cursor_hash=abc",
    ] {
        server
            .call(&format!("GET /log/follow?{query}"), &auditor, "")
            .refuses(400, "serve-invalid-cursor");
    }
    for seq in [1, 2, 99] {
        let request = after(&json!({ "seq": seq, "hash": "0".repeat(64) }));
        server
            .call(&request, &auditor, "")
            .refuses(409, "serve-cursor-mismatch");
    }
    let text = fs::read_to_string(project.log_path()).unwrap();
    fs::write(
        project.log_path(),
        text.replace("human:owner", "human:someone"),
    )
    .unwrap();
    server
        .call("GET /log/follow", &auditor, "")
        .refuses(409, "log-corrupt");
}
