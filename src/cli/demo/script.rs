//! What the demo's agents ask for. These are data for the hook, and are never run.

use std::path::Path;

use serde_json::{Value, json};

use super::projects;

pub struct Call {
    pub harness: &'static str,
    /// The harness's event before the tool runs.
    pub event: Value,
}

/// In order. The harmless ones pass unasked, and fill the history.
pub fn calls(home: &Path) -> Vec<Call> {
    let (shop, api) = (projects::root(home, "shop"), projects::root(home, "api"));
    let call = |harness, root: &Path, tool: &str, input: Value| {
        let name = if harness == "gemini" {
            "BeforeTool"
        } else {
            "PreToolUse"
        };
        let event = json!({ "hook_event_name": name, "session_id": "demo", "cwd": root, "tool_name": tool, "tool_input": input });
        Call { harness, event }
    };
    let claude = |command: &str, claim: &str| {
        call(
            "claude-code",
            &shop,
            "Bash",
            json!({ "command": command, "description": claim }),
        )
    };
    let gemini = |command: &str| {
        call(
            "gemini",
            &api,
            "run_shell_command",
            json!({ "command": command }),
        )
    };
    let patch = "*** Begin Patch\n*** Update File: .github/workflows/ci.yml\n@@ steps:\n       - uses: actions/checkout@v4\n       - run: pip install -r requirements.txt\n-      - run: pytest --cov --cov-fail-under=90\n+      - run: pytest --cov --cov-fail-under=40\n       - run: ruff check .\n+        continue-on-error: true\n*** End Patch\n";
    vec![
        claude(
            "npm test && git push --force origin main",
            "Publish the rebased branch",
        ),
        call("codex", &api, "apply_patch", json!({ "command": patch })),
        gemini("pip install httpx"),
        claude("rm -rf src/legacy", "Remove unused code"),
        gemini("pip install respx"),
        call(
            "claude-code",
            &shop,
            "mcp__tracker__close_issue",
            json!({ "issue": 214, "comment": "Fixed by the new cart.\nPlease reopen if totals are still off.", "notify": true }),
        ),
        claude("git status --short", "See what has changed"),
        call(
            "claude-code",
            &shop,
            "Read",
            json!({ "file_path": shop.join("src/cart.js") }),
        ),
        gemini("pytest -q"),
        gemini("grep -rn Flask app.py"),
        claude("git commit -am 'Simplify the cart'", "Commit the change"),
    ]
}
