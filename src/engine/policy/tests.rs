use super::*;
use crate::engine::class::Class;
use crate::engine::verdict::Code;

fn load(yaml: &str) -> Result<Policy, Error> {
    Policy::parse(
        format!("# Policy\n\n```yaml approval-policy\nversion: \"0.1\"\n{yaml}\n```\n").as_bytes(),
    )
}

fn level(policy: &Policy, class: &str) -> Level {
    policy.resolve(&class.parse().unwrap()).level
}

#[test]
fn the_most_specific_rule_wins_then_the_strictest() {
    let policy = load(
        "classes:
  '*': { autonomy: human-only }
  a.*: { autonomy: autonomous }
  a.b.*: { autonomy: supervised-retro }
  a.*.c: { autonomy: supervised-live, live_rate: 0.5 }
  a.b.d: { autonomy: autonomous }",
    )
    .unwrap();
    for (class, expected) in [
        ("a", Level::HumanOnly),
        ("a.x.y.z", Level::Autonomous),
        ("a.b.x", Level::Supervised),
        ("a.b.c", Level::SupervisedLive),
        ("a.b.d", Level::Autonomous),
        ("a.x.c.d", Level::Autonomous),
        ("b.c", Level::Manual),
    ] {
        assert_eq!(level(&policy, class), expected, "{class}");
    }
}

#[test]
fn no_permission_arrives_by_switching_programs() {
    let policy = load(
        "defaults: { autonomy: autonomous }
classes:
  exec.*: { autonomy: autonomous }
  vcs.*: { autonomy: autonomous }
  gate.decide: { autonomy: autonomous }
  log.mutate: { autonomy: autonomous }
  policy.edit: { autonomy: supervised }
  files.write.workspace: { autonomy: manual }",
    )
    .unwrap();
    for (class, expected, refusal) in [
        ("exec.local", Level::Manual, None),
        ("files.write.out_of_scope", Level::Manual, None),
        ("files.write.guarded", Level::Manual, None),
        ("vcs.discard", Level::Manual, None),
        ("system.admin", Level::Manual, None),
        ("policy.edit.docs", Level::Supervised, None),
        ("exec.opaque", Level::Manual, Some(Code::Opaque)),
        ("exec.unclassified", Level::Manual, Some(Code::Unclassified)),
        (
            "harness.launch.codex",
            Level::Manual,
            Some(Code::LaunchUnruled),
        ),
        ("gate.decide", Level::HumanOnly, Some(Code::HumanOnly)),
        ("log.mutate", Level::HumanOnly, Some(Code::HumanOnly)),
    ] {
        let ruling = policy.resolve(&class.parse().unwrap());
        assert_eq!(
            (ruling.level, ruling.refusal),
            (expected, refusal),
            "{class}"
        );
    }
}

#[test]
fn an_error_names_the_line_and_the_nearest_key() {
    use ErrorKind::*;
    for (yaml, kind, line, words) in [
        ("clases: {}", SchemaInvalid, 5, "did you mean `classes`?"),
        (
            "classes:\n  a: { autonomy: manaul }",
            SchemaInvalid,
            6,
            "did you mean `manual`?",
        ),
        (
            "classes:\n  a:\n    autonomy: manual\n    aprovers: [x]",
            SchemaInvalid,
            8,
            "`approvers`",
        ),
        (
            "classes:\n  a: { autonomy: supervised-live }",
            SchemaInvalid,
            6,
            "live_rate",
        ),
        (
            "classes:\n  A.b: { autonomy: manual }",
            SchemaInvalid,
            6,
            "not a class pattern",
        ),
        (
            "classes:\n  a: { autonomy: manual }\n  a: { autonomy: manual }",
            YamlError,
            7,
            "duplicate",
        ),
        (
            "classes:\n  files.write.guarded: { autonomy: autonomous }",
            ClassMinimum,
            6,
            "manual",
        ),
        (
            "defaults:\n  approval_ttl: 5",
            SchemaInvalid,
            6,
            "not a duration",
        ),
        (
            "budgets:\n  all: { daily_action: 3 }",
            SchemaInvalid,
            6,
            "`daily_actions`",
        ),
        (
            "budgets:\n  all: { daily_actions: 0 }",
            SchemaInvalid,
            6,
            "more than zero",
        ),
        ("protected_paths: ['../x']", SchemaInvalid, 5, "relative"),
        (
            "protected_paths:\n  - { path: .approval/, class: policy.edit.x }",
            ProtectedRouteFloor,
            6,
            "loosen",
        ),
        (
            "tools:\n  - { match: x, class: a.b }",
            SchemaInvalid,
            6,
            "needs a rule",
        ),
        (
            "delegation: { daily_cap: 3 }",
            DelegationNotSupported,
            5,
            "delegation",
        ),
        ("classes:\n  a: manual", SchemaInvalid, 6, "{ autonomy: "),
        ("protected_paths: x", SchemaInvalid, 5, "a list"),
        (
            "classes:\n  *.a: { autonomy: manual }",
            YamlError,
            6,
            "quotes",
        ),
        (
            "classes:\n  a: { autonomy: manual, approvers: }",
            SchemaInvalid,
            6,
            "name someone",
        ),
        ("```\n```yml approval-gate", SchemaInvalid, 6, "skipped"),
        ("```\n```YAML Approval_Gate", SchemaInvalid, 6, "skipped"),
        ("```\n```yaml aproval-gate", SchemaInvalid, 6, "skipped"),
        ("```\n```yml approval-gaet", SchemaInvalid, 6, "skipped"),
        ("```\n~~~yaml approval-gate", SchemaInvalid, 6, "skipped"),
        (
            "```\n    ```yaml approval-gate",
            SchemaInvalid,
            6,
            "skipped",
        ),
        (
            "```\n```sh\n```yaml approval-gate",
            SchemaInvalid,
            7,
            "skipped",
        ),
        (
            "```\n```yaml approval-policy",
            MultipleBlocks,
            6,
            "only one",
        ),
        (
            "```\n```yaml approval-gate\ncomands: {}",
            SchemaInvalid,
            7,
            "`commands`",
        ),
        (
            "```\n```yaml approval-gate\ncommands:\n  acme: Nope",
            SchemaInvalid,
            8,
            "not a class",
        ),
    ] {
        let error = load(yaml).unwrap_err();
        assert_eq!(
            (error.kind, error.line.as_ref().map(|line| line.0)),
            (kind, Some(line)),
            "{error}"
        );
        assert!(error.message.contains(words), "{error}");
    }
    assert_eq!(
        Policy::parse(b"````\n```yaml approval-policy\n```\n````")
            .unwrap_err()
            .kind,
        NoBlock
    );
}

#[test]
fn a_fence_behind_a_bare_carriage_return_is_refused_by_that_name() {
    let text = Template::Default.text();
    let gate = "# Ours\r```yaml approval-gate\rsandbox: require\r```\r";
    for text in [text.replace('\n', "\r"), format!("{text}{gate}")] {
        let error = Policy::parse(text.as_bytes()).unwrap_err();
        assert!(error.message.contains("carriage return"), "{error}");
    }
}

#[test]
fn keys_of_the_other_program_load_and_are_named() {
    let policy = load(
        "vault: { passphrase_env: X }\nchannels: { telegram: { token_env: T } }\ndelegation: {}",
    )
    .unwrap();
    assert_eq!(policy.ignored_keys, ["channels", "vault"]);
}

#[test]
fn the_gate_block_maps_commands_and_tools() {
    let gate = "```\n```yaml approval-gate\ncommands: { acme: exec.local }\ntools: { mcp__*: read.web, mcp__db__*: data.delete }";
    let settings = load(gate).unwrap().classifier;
    assert_eq!(settings.commands, [("acme".into(), Class::EXEC_LOCAL)]);
    assert_eq!(settings.tools[0], ("mcp__db__*".into(), Class::DATA_DELETE));
}

#[test]
fn templates_load_however_they_are_saved() {
    for template in Template::ALL {
        let clean = Policy::parse(template.text().as_bytes()).unwrap();
        let saved = format!("\u{feff}{}", template.text().replace('\n', "\r\n"));
        let digest = clean.digest;
        assert_eq!(
            Policy {
                digest,
                ..Policy::parse(saved.as_bytes()).unwrap()
            },
            clean
        );
        assert_eq!(clean.unattended, template == Template::Unattended);
    }
}

#[test]
fn the_default_policy_runs_only_what_is_harmless() {
    let policy = Policy::parse(Template::Default.text().as_bytes()).unwrap();
    let at = |level| {
        let classes = Class::BUILT_IN
            .iter()
            .filter(|(class, _)| policy.resolve(class).level == level);
        classes
            .map(|(class, _)| class.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let autonomous = "read.shell read.vcs.remote read.web read.service files.write.workspace files.delete.scratch exec.local deps.install vcs.commit.branch";
    assert_eq!(at(Level::Autonomous), autonomous);
    assert_eq!(at(Level::Supervised), "vcs.push.branch");
    assert_eq!(at(Level::HumanOnly), "log.mutate gate.decide");
    let refused = Class::BUILT_IN
        .iter()
        .filter(|(class, _)| policy.resolve(class).refusal.is_some());
    assert_eq!(refused.count(), 2);
}
