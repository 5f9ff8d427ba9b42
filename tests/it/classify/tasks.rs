//! Tasks and services, judged by the files that define them.

use super::Checkout;

const MANIFEST: &str = r#"{"scripts": {
    "build": "rimraf dist && tsc -p . && node -e \"require('fs').cpSync('a', 'b')\"",
    "dev": "docker compose up -d && mystery --serve",
    "test": "prisma migrate reset --force && jest",
    "site": "vite build && gh-pages -d dist",
    "all": "npm run build && npm run site",
    "start": "node server.js",
    "prestart": "prisma migrate reset --force",
    "ping": "npm run pong && npm run pong", "pong": "npm run ping && npm run ping",
    "broken": "echo 'unclosed"
}}"#;

const MAKEFILE: &str = "KUBECTL ?= kubectl --context $(STAGE)\r
.PHONY: all clean\r
all: build cluster\r
build: ; cargo build\r
clean:\r
\t-rm -rf $(OUT) docs/html $$TMP/x\r
tidy:\r
\t@rm -rf ~/Documents\r
cluster: build\r
\t@echo $(shell date) && \\\r
\t  $(KUBECTL) apply -f k8s\r
again:\r
\t$(MAKE) cluster\r
notes:\r
\t@echo 'then run npm publish'\r
loop: loop\r
";

const JUSTFILE: &str = "host := \"deploy@example.com\"

check:
    cargo test {{flags}}

[group('ops')]
@sync folder='build': check
    rsync -a {{folder}} {{host}}:/srv

finish: (sync 'dist')
";

fn judged(file: &str, text: &str, cases: &[(&str, &str)]) {
    let checkout = Checkout::new();
    checkout.project.write(file, format!("\u{feff}{text}"));
    for (command, classes) in cases {
        assert_eq!(checkout.asks(command).join(" "), *classes, "{command}");
    }
}

#[test]
fn a_script_asks_only_for_what_its_body_plainly_does() {
    let cases = [
        ("npm run build; npm run dev; npm t", ""),
        ("npm run ping; npm run broken; npm run missing", ""),
        ("npm run site", "release.publish"),
        ("pnpm all", "release.publish"),
        ("npm start", "data.delete"),
        ("pnpm --filter web site", ""),
    ];
    judged("package.json", MANIFEST, &cases);
}

#[test]
fn a_makefile_is_followed_through_prerequisites_and_variables() {
    let cases = [
        ("make build clean notes loop", ""),
        ("make -n cluster", ""),
        ("make cluster", "infra.change"),
        ("make again", "infra.change"),
        ("make -j4 V=1", "infra.change"),
        ("make tidy", "files.delete.out_of_scope"),
    ];
    judged("Makefile", MAKEFILE, &cases);
}

#[test]
fn a_justfile_is_followed_too() {
    let cases = [
        ("just; just check; just --list", ""),
        ("just sync", "network.call"),
        ("just finish", "network.call"),
    ];
    judged("justfile", JUSTFILE, &cases);
}

#[test]
fn compose_config_asks_when_the_file_takes_in_secrets() {
    let service =
        |setting: &str| format!("services:\n  db:\n    image: pg:${{TAG}}\n    {setting}\n");
    for (setting, class) in [
        ("environment:\n      POSTGRES_PASSWORD: example", ""),
        (
            "environment:\n      A: ${DB_PASSWORD}",
            "account.credential",
        ),
        ("environment:\n      - API_TOKEN", "account.credential"),
        ("env_file: .env", "account.credential"),
    ] {
        let cases = [("docker compose config", class)];
        judged("compose.yaml", &service(setting), &cases);
    }
}
