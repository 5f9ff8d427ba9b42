//! Adds a signer's key to a policy's text, and leaves the rest as it was written.

use super::{Policy, fence};
use crate::engine::signing::Key;

const FENCE: &str = "yaml approval-gate";

/// `text` with `key` enrolled for `id`. There is none if `signers` is laid out in an unusual way.
pub fn with_signer(text: &str, id: &str, key: &Key) -> Option<String> {
    let mut expected = Policy::parse(text.as_bytes()).ok()?.signers;
    expected.enrol(id, key.clone());
    let is_plain = id.bytes().all(|byte| byte.is_ascii_alphabetic());
    let name = if is_plain {
        id.into()
    } else {
        serde_json::to_string(id).ok()?
    };
    let (at, addition) = insertion(text, (id, &name), key)?;
    let addition = if text.contains("\r\n") {
        addition.replace('\n', "\r\n")
    } else {
        addition
    };
    let edited = [text.get(..at)?, &addition, text.get(at..)?].concat();
    (Policy::parse(edited.as_bytes()).ok()?.signers == expected).then_some(edited)
}

fn indentation(line: &str) -> &str {
    line.strip_suffix(line.trim_start_matches(' '))
        .unwrap_or_default()
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim().starts_with('#')
}

/// Where to insert what.
fn insertion(text: &str, (id, name): (&str, &str), key: &Key) -> Option<(usize, String)> {
    let entry = |indent: &str| format!("{indent}{name}:\n{indent}  - {key}\n");
    let Some(block) = fence::block(text.trim_start_matches('\u{feff}'), FENCE).ok()? else {
        return Some((
            text.len(),
            format!("\n```{FENCE}\nsigners:\n{}```\n", entry("  ")),
        ));
    };
    // The block's lines have the numbers that they have in the file.
    let mut end = 0;
    let placed = text
        .split_inclusive('\n')
        .zip(block.lines())
        .map(|(whole, line)| {
            end += whole.len();
            (end - whole.len()..end, line)
        });
    let lines: Vec<_> = placed.filter(|(_, line)| is_content(line)).collect();
    let top = lines.first().map_or("", |(_, line)| indentation(line));
    let heading = format!("{top}signers:");
    let Some(first) = lines
        .iter()
        .position(|(_, line)| line.starts_with(&heading))
    else {
        return Some((end, format!("{heading}\n{}", entry(&format!("{top}  ")))));
    };
    let indent_after = |at: usize| lines.get(at + 1).map_or("", |(_, line)| indentation(line));
    for (at, (bytes, line)) in lines.iter().enumerate().skip(first) {
        let labels = [format!(" {id}:"), format!("{{{id}:"), format!("\"{id}\":")];
        if let Some(label) = labels.iter().find_map(|label| line.find(label)) {
            return Some(match line.get(label..)?.find('[') {
                Some(list) => (bytes.start + label + list + 1, format!("\"{key}\", ")),
                None => (bytes.end, format!("{}- {key}\n", indent_after(at))),
            });
        }
        if indent_after(at).len() <= top.len() {
            break;
        }
    }
    let (bytes, line) = lines.get(first)?;
    Some(match (line.find('{'), indent_after(first)) {
        (Some(map), _) => (bytes.start + map + 1, format!("{name}: [\"{key}\"], ")),
        (None, indent) if indent.len() > top.len() => (bytes.end, entry(indent)),
        (None, _) => (bytes.end, entry(&format!("{top}  "))),
    })
}

#[cfg(test)]
mod tests {
    use ssh_key::public::{Ed25519PublicKey, KeyData};

    use super::*;

    #[test]
    fn a_key_is_added_however_the_policy_is_laid_out() {
        let [old, new] =
            [1, 2].map(|byte| Key::of(&KeyData::Ed25519(Ed25519PublicKey([byte; 32]))).unwrap());
        let gates = [
            "# nothing yet".into(),
            "unattended: true\nsigners:".into(),
            "signers: {}".into(),
            format!("signers: {{ana: [\"{old}\"]}}"),
            format!("signers:\n  ana: [\"{old} laptop\"] # hers\nunattended: true"),
            format!("signers:\n    # hers\n    ana:\n    - {old}\n"),
        ];
        let policy = "# Ours\n```yaml approval-policy\nversion: \"0.1\"\n```";
        let texts = gates.map(|gate| format!("{policy}\n```{FENCE}\n{gate}\n```\nThe end."));
        for text in texts.into_iter().chain([policy.into()]) {
            for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
                for id in ["ana", "bo.2"] {
                    let edited =
                        with_signer(&text, id, &new).unwrap_or_else(|| panic!("{id} in {text}"));
                    let signers = Policy::parse(edited.as_bytes()).unwrap().signers;
                    assert!(signers.keys_of(id).contains(&new), "{edited}");
                    assert_eq!(edited.contains("# hers"), text.contains("# hers"));
                }
            }
        }
    }
}
