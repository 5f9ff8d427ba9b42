use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// In each, `SECRET` stands for a secret that nothing but its place gives away.
const PLACES: &str = include_str!("../../../tests/data/secrets/places.txt");
const ORDINARY: &str = include_str!("../../../tests/data/secrets/ordinary.txt");

fn cases(table: &str) -> impl Iterator<Item = String> {
    table.trim().lines().map(|line| line.replace('⏎', "\n"))
}

#[test]
fn a_secret_is_masked_wherever_its_place_gives_it_away() {
    let summaries = cases(PLACES).map(|case| summary(&case.replace("SECRET", "swordfish")));
    let leaks: Vec<_> = summaries
        .filter(|line| line.contains("fish") || !line.contains(MASK))
        .collect();
    assert!(leaks.is_empty(), "{leaks:#?}");
}

#[test]
fn a_token_is_masked_by_its_shape() {
    let body = "0a1b2c3d4e5f6a7b8c9d";
    let prefixed = [
        "ghp_",
        "apv_",
        "sk-ant-api03-",
        "xoxb-12-",
        "glpat-",
        "AKIA",
        "eyJhbGc.eyJ",
        "sk_live_",
    ]
    .map(|prefix| format!("{prefix}{body}"));
    let random = [
        "q7Rk2LmX9vTz4WbN8cYp3HdF",
        "wJa7rXUt2FEMI/K7MDeNG/bPx4fiCY+z9AbC1dEf",
        "3f786850e387550fdab836ed7e6dc881de23001b",
        "5D41402ABC4B2A76B9719D911017C592",
        "k3v9x2mq7rtw4hzp8nbc5jdf6g",
        "550e8400-e29b-41d4-a716-446655440000",
    ]
    .map(String::from);
    for token in prefixed.iter().chain(&random) {
        assert_eq!(
            summary(&format!("deploy {token} now")),
            "deploy *** now",
            "{token}"
        );
    }
}

#[test]
fn hex_that_nothing_explains_is_masked() {
    for case in [
        "git pull && acme KEY",
        "docker run -e ACME=KEY app",
        "git config acme.login KEY",
        "curl https://rpc.a.test/v3/KEY",
        "curl -H 'X-Acme: KEY' a.test",
        "acme KEY-us1",
        r#"mcp__a__b {"id":"1","with":"KEY"}"#,
    ] {
        let text = case.replace("KEY", "3f786850e387550fdab836ed7e6dc881de23001b");
        assert_eq!(summary(&text), case.replace("KEY", MASK));
    }
}

#[test]
fn ordinary_commands_are_left_alone() {
    let changed: Vec<_> = cases(ORDINARY)
        .filter(|case| summary(case) != *case)
        .map(|case| summary(&case))
        .collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

#[test]
fn what_follows_a_secret_still_shows() {
    for (text, masked) in [
        ("TOKEN=a;rm -rf x", "TOKEN=***;rm -rf x"),
        (
            "curl -H 'Authorization: Bearer a1' a.test",
            "curl -H 'Authorization: ***' a.test",
        ),
        (
            "git push https://x-access-token:b@a.test/r main",
            "git push https://***@a.test/r main",
        ),
        (
            "t {\"password\":\"a\",\"b\":1}",
            "t {\"password\":\"***\",\"b\":1}",
        ),
        (
            "ssh a 'env X_TOKEN=b make' && rm c",
            "ssh a 'env X_TOKEN=*** make' && rm c",
        ),
    ] {
        assert_eq!(summary(text), masked);
    }
}

#[test]
fn length_neither_uncovers_a_secret_nor_hides_a_command() {
    let long = "swordfish ".repeat(500);
    for reader in ["docker login --password-stdin", "sudo -S ls"] {
        assert_eq!(summary(&format!("echo '{long}' | {reader}")), "echo ***…");
    }
    assert_eq!(summary(&format!("PASSWORD='{long}")), "PASSWORD='***…");
    assert_eq!(
        summary(&format!("ls{}; rm x", " \n".repeat(9000))),
        "ls ; rm x"
    );
    assert_eq!(summary(&"🚀".repeat(100)).encode_utf16().count(), 159);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), cases: 500, ..Config::default() })]

    #[test]
    fn any_text_gives_one_short_line(text in r#"(token|password|curl -u|mysql -p|login|echo|<<|://|é|[ \n"'\\=:@$(|,a-]){0,40}"#) {
        let line = summary(&text);
        prop_assert!(line.encode_utf16().count() <= SUMMARY_UNITS && !line.contains('\n'));
    }
}
