//! What must hold for any command, tried on seeded random ones.

use approval_gate::engine::classify::{Target, highlight};
use fastrand::Rng;

use super::{Checkout, cases};

#[test]
fn mangled_commands_never_panic_and_spans_stay_whole() {
    let (mut checkout, mut random, cases) = (Checkout::new(), Rng::with_seed(1), cases());
    checkout.remote = true;
    let splinters: Vec<&str> =
        "' \" ` \\ $( ${ $(( ) } ( { [[ ]] <<E \n ;; | & é \0 case if do done * .. ~"
            .split(' ')
            .collect();
    for _ in 0..3000 {
        let mut command = random.choice(&cases).unwrap().1.clone();
        for _ in 0..random.usize(1..4) {
            let start = command.floor_char_boundary(random.usize(..=command.len()));
            let end = command.floor_char_boundary(start + random.usize(..3));
            command.replace_range(start..end, random.choice(&splinters).unwrap());
        }
        let spans = checkout
            .shell(&command)
            .unwrap()
            .into_iter()
            .filter_map(|finding| finding.span);
        for span in spans.chain(highlight(&command).into_iter().map(|(span, _)| span)) {
            assert!(command.get(span).is_some(), "{command:?}");
        }
    }
}

#[test]
fn a_segment_or_a_wrapper_never_lowers_the_level() {
    let checkout = Checkout::new();
    let level = |command: &str| {
        let asks = checkout.asks(command);
        (
            asks.iter()
                .any(|class| class == "gate.decide" || class == "log.mutate"),
            !asks.is_empty(),
        )
    };
    for (_, command) in cases().iter().filter(|(class, _)| *class != "unasked") {
        let (quoted, alone) = (shlex::try_quote(command).unwrap(), level(command));
        let longer = [
            format!("ls; {command}"),
            format!("{command}\nunknown-tool"),
            format!("if true; then\n{command}\nfi"),
            format!("f() {{\n{command}\n}}"),
            format!("echo \"$(\n{command}\n)\""),
            format!("eval {quoted}"),
            format!("timeout 5 env A=1 bash -c {quoted}"),
            format!("echo {quoted} | sh"),
        ];
        for longer in longer {
            assert!(level(&longer) >= alone, "{longer}");
        }
    }
}

/// Bash runs only `printf`, on words that hold no substitution.
#[test]
fn words_split_as_bash_splits_them() {
    let (checkout, mut random) = (Checkout::new(), Rng::with_seed(2));
    let pieces = [
        "a",
        "b#",
        " x",
        "\\ ",
        "\\\n",
        "'c d'",
        "\"e f\"",
        "''",
        "\"\\$\\g\"",
        "$'\\x41\\t'",
        "$v.",
        "\"$v\"",
        "${v}",
        "${v#p}",
        "${v%% *}",
        "${v/q/z}",
        "${e:-h i}",
        "\"${e:-j}\"",
        "$e.",
        "{k,l}",
        "{1..3}",
        "{m}",
        "\\{n,o}",
        "\"{r,s}\"",
        "=",
        "é",
        "\"${w[@]}\"",
        "${w[1]}",
    ];
    let setting = "v='p q'; e=; w=('t u' y)";
    for _ in 0..300 {
        let word: String = (0..random.usize(1..5))
            .map(|_| random.choice(pieces).unwrap())
            .collect();
        let bash = checkout
            .project
            .program("bash")
            .args(["-c", &format!("{setting}; printf '%s\\0' _{word}_")])
            .output()
            .unwrap();
        let mut expected: Vec<String> = String::from_utf8(bash.stdout)
            .unwrap()
            .split_terminator('\0')
            .map(str::to_owned)
            .collect();
        let findings = checkout
            .shell(&format!("{setting}; touch _{word}_"))
            .unwrap();
        let name = |target| {
            if let Target::Path(path) = target {
                path.rsplit('/').next().map(str::to_owned)
            } else {
                None
            }
        };
        let mut found: Vec<String> = findings
            .into_iter()
            .filter_map(|finding| name(finding.target?))
            .collect();
        for words in [&mut expected, &mut found] {
            words.sort();
            words.dedup();
        }
        assert_eq!(found, expected, "{word}");
    }
}
