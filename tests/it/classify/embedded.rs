//! Inline programs whose class depends on what is on disk, or that press on the limits.

use serde_json::Value;

use super::Checkout;

fn python(code: &str) -> String {
    format!("python3 - <<'END'\n{code}\nEND")
}

#[test]
fn the_projects_own_modules_may_be_called() {
    let checkout = Checkout::new();
    let call = python("from shop.text import slug\nprint(len(slug('A b').split('-')))");
    assert_eq!(checkout.asks(&call), ["exec.opaque"]);
    for file in ["__init__", "text", "db"] {
        checkout.project.write(format!("src/shop/{file}.py"), "");
    }
    for code in [
        "import sys; sys.path.insert(0, 'src')\nimport shop.text\nfor word in shop.text.words('a'): print(word.size)",
        "import json; from shop.text import Parser, _split\nprint(json.dumps(Parser(strict=True).parse(_split('a'))))",
    ] {
        assert_eq!(checkout.asks(&python(code)), [""; 0], "{code}");
    }
    assert!(checkout.asks(&call).is_empty());
    for (code, class) in [
        ("from shop.db import drop_all; drop_all()", "exec.opaque"),
        (
            "from shop.db import User; User.objects.all().delete()",
            "exec.opaque",
        ),
        ("from shop.text import os; os.chmod('a', 0)", "exec.opaque"),
        (
            "from shop.text import slug; slug.__globals__",
            "exec.opaque",
        ),
        (
            "from shop.text import load; print(load('.env'))",
            "account.credential",
        ),
        (
            "import shop.db; print(shop.db.PASSWORD)",
            "account.credential",
        ),
    ] {
        assert_eq!(checkout.asks(&python(code)), [class], "{code}");
    }
}

#[test]
fn a_module_beside_a_temporary_script_is_not_trusted() {
    let checkout = Checkout::new();
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write("a.py", "import json, helper");
    write("a.js", "require('./helper'); 1");
    let run = |program: &str, file: &str| {
        checkout.asks(&format!("{program} {}/{file}", folder.path().display()))
    };
    assert!(run("python3", "a.py").is_empty());
    assert_eq!(run("node", "a.js"), ["exec.opaque"]);
    for planted in ["json.py", "helper.py"] {
        write(planted, "");
        assert_eq!(run("python3", "a.py"), ["exec.opaque"]);
        std::fs::remove_file(folder.path().join(planted)).unwrap();
    }
}

#[test]
fn an_inline_edit_is_opaque_under_a_policy_without_our_classes() {
    let mut checkout = Checkout::new();
    checkout.settings.native = false;
    assert!(
        checkout
            .asks(&python("print(open('notes.txt').read())"))
            .is_empty()
    );
    assert_eq!(
        checkout.asks(&python("open('notes.txt', 'a')")),
        ["exec.opaque"]
    );
}

#[test]
fn a_deep_or_endless_program_asks() {
    let checkout = Checkout::new();
    let deep = |open: &str, close: &str| format!("{}1{}", open.repeat(3000), close.repeat(3000));
    let chain: String = (0..200)
        .map(|n| format!("def f{}(p): f{n}(p)\n", n + 1))
        .collect();
    for command in [
        python(&deep("[", "]")),
        python(&deep("lambda: ", "")),
        python(&deep("f(", ")")),
        python(&deep("[x for x in y if ", "]")),
        python(&format!("def f0(p): open(p)\n{chain}f200('a')")),
        format!("node -e '{}'", deep("x => ", "")),
        format!("node -e '{}'", deep("function f() {", "}")),
        format!("node -e '{}'", deep("({m() {", "}})")),
        format!("node -e '{}'", deep("(class {m() {", "}})")),
        format!(
            "node -e 'let a = []; {}1{}'",
            "(a[".repeat(30),
            "] += 1)".repeat(30)
        ),
        format!("jq '{}'", deep("\"\\(", ")\"")),
    ] {
        assert_eq!(checkout.asks(&command), ["exec.opaque"], "{command:.40}");
    }
}

/// Wherever a power is put in a harmless program, the program no longer runs unasked.
#[test]
fn no_place_in_a_program_hides_a_power() {
    let checkout = Checkout::new();
    let mut tried = 0;
    for line in include_str!("../../data/commands/embedded.jsonl").lines() {
        let row: Value = serde_json::from_str(line).unwrap();
        let command = row["command"].as_str().unwrap();
        let (Some((start, code)), "allow") = (
            command.split_once("<<'E'\n"),
            row["expect"].as_str().unwrap(),
        ) else {
            continue;
        };
        let mut quotes = 0;
        for (at, c) in code.char_indices() {
            quotes += usize::from("'\"`".contains(c));
            let (before, after) = code.split_at(at + c.len_utf8());
            if c == '(' && quotes % 2 == 0 && !before.contains(['/', '`', '"']) {
                let changed = format!("{start}<<'E'\n{before}x=eval('1'), {after}");
                assert!(!checkout.asks(&changed).is_empty(), "{changed}");
                tried += 1;
            }
        }
    }
    assert!(tried > 200, "{tried}");
}
