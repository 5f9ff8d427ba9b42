use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;

const LENIENT: Syntax = Syntax::Json {
    comments: true,
    byte_order_mark: true,
};

/// `text` with a hook added, after checking that taking it out again gives `text` back.
fn added(syntax: Syntax, text: &str) -> String {
    let original = syntax.parse(text).unwrap();
    let mut wanted = original.clone();
    match &mut wanted["hooks"]["pre"] {
        Value::Array(hooks) => hooks.push(json!({ "command": "gate" })),
        absent => *absent = json!([{ "command": "gate" }]),
    }
    let added = syntax.rewrite(text, &wanted).unwrap();
    assert_eq!(syntax.rewrite(&added, &original).unwrap(), text);
    added
}

#[test]
fn json_keeps_its_comments_order_and_line_ends() {
    let text =
        "\u{feff}{\r\n\t// mine\r\n\t\"z\": 1.50, /* too */\r\n\t\"a\": \"\\u00e9\"\r\n}\r\n";
    let added = added(LENIENT, text);
    assert!(
        added.starts_with(text.trim_end_matches(['\r', '\n', '}'])),
        "{added}"
    );
    assert!(
        added.contains("\r\n\t\"hooks\": {\r\n\t\t\"pre\""),
        "{added}"
    );
    assert_eq!(added.matches('\n').count(), added.matches("\r\n").count());
}

#[test]
fn yaml_keeps_its_comments_and_its_style_of_list() {
    let text = "---\n# mine\nprompt: |\n  # text\n  hooks: no\n\nhooks: # why\n  pre:\n  - command: theirs # kept\n\n# last\nz: [1, 2]\n";
    let expected = text.replace("# kept\n\n", "# kept\n  - command: \"gate\"\n\n");
    assert_eq!(added(Syntax::Yaml, text), expected);
    let crlf = added(Syntax::Yaml, "\u{feff}a: 1\r\n");
    assert_eq!(
        crlf,
        "\u{feff}a: 1\r\nhooks:\r\n  pre:\r\n    - command: \"gate\"\r\n"
    );
}

#[test]
fn json_on_one_line_stays_so() {
    for text in [
        r#"{"a":1,"b":{"c":[1,2]}}"#,
        r#"{"hooks":{"pre":[{"command":"a, b"},{"command":"c"}]},"z":1}"#,
        "{\"a\": 1, \"hooks\": {\"post\": [1, 2], \"pre\": [3, 4]}}\r\n",
        "{ \"a\": 1, \"hooks\": { \"pre\": [{ \"command\": \"c\" }] } }\n",
    ] {
        assert_eq!(added(Syntax::STRICT, text).lines().count(), 1);
    }
}

#[test]
fn yaml_keeps_each_line_end() {
    for text in ["a: 1", "a: 1\r\nb: 2\nc: 3\r\n", "a: 1\nb: 2\r\n# last"] {
        assert!(added(Syntax::Yaml, text).starts_with(text));
    }
    assert_eq!(
        added(Syntax::Yaml, "a: 1\rb: 2\r"),
        "a: 1\rb: 2\rhooks:\r  pre:\r    - command: \"gate\"\r"
    );
}

#[test]
fn a_file_that_does_not_parse_is_refused() {
    for text in ["{", "[]", "{} {}", "{a: 1}"] {
        assert!(LENIENT.parse(text).is_err(), "{text}");
    }
    for text in ["a: [", "- a", "a: 1\na: 2"] {
        assert!(Syntax::Yaml.parse(text).is_err(), "{text}");
    }
}

#[test]
fn an_edit_that_would_change_an_alias_is_refused() {
    let text = "hooks: &shared\n  a: 1\nother: *shared\n";
    let wanted = json!({ "hooks": { "a": 1, "b": 2 }, "other": { "a": 1 } });
    assert!(Syntax::Yaml.rewrite(text, &wanted).is_err());
}

#[test]
fn a_strict_harness_objects_to_what_it_would_skip() {
    for text in ["\u{feff}{}", "{} // note", "{\"a\": 1,}"] {
        assert!(Syntax::STRICT.objection(text).is_some(), "{text}");
    }
    assert_eq!(LENIENT.objection("\u{feff}{} // note"), None);
}

fn settings() -> impl Strategy<Value = Value> {
    let map =
        |values| prop::collection::btree_map("[a-c]", values, 1..4).prop_map(Value::from_iter);
    let leaf = prop_oneof![
        any::<u8>().prop_map(Value::from),
        "[ -~]{0,8}".prop_map(Value::from)
    ];
    let value = leaf.prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            map(inner)
        ]
    });
    map(value.boxed())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_settings_can_become_any_others(first in settings(), second in settings()) {
        for syntax in [Syntax::STRICT, Syntax::Yaml] {
            let text = syntax.rewrite("", &first).unwrap();
            let text = syntax.rewrite(&text, &second).unwrap();
            prop_assert_eq!(&syntax.parse(&text).unwrap(), &second);
        }
    }
}
