//! How far a standing grant for a rule reaches.
//!
//! Any `pip install` is much like another. But `rm -rf docs/old` is no precedent for `rm -rf ~`, nor
//! `kubectl delete pod` for `kubectl delete namespace`. So in classes like those a grant keeps to the
//! flags, the leading words and the place that the person saw.

use std::collections::BTreeSet;
use std::path::Path;

use super::binding;
use crate::engine::call::{Action, ToolCall};
use crate::engine::class::Class;
use crate::engine::classify::{Finding, Target};
use crate::engine::mask;
use crate::engine::state::Form;

/// The families of classes in which a rule's arguments decide the harm.
const BY_ARGUMENTS: [&str; 17] = [
    "data",
    "exec.unclassified",
    "files.delete.out_of_scope",
    "files.write.guarded",
    "files.write.out_of_scope",
    "harness.launch",
    "infra",
    "network",
    "process",
    "read.file",
    "release",
    "system",
    "vcs.discard",
    "vcs.history",
    "vcs.push.main",
    "vcs.ref",
    "vcs.remote",
];
/// A program and the words that say what it does, as in `kubectl delete pod`.
const LEADING_WORDS: usize = 3;
const LONGEST_TEXT: usize = 400;
const ANY: &str = "…";

pub(super) fn goes_by_arguments(class: &Class) -> bool {
    BY_ARGUMENTS.iter().any(|family| class.is_under(family))
}

/// The forms of these findings of `call`. None of them holds a secret.
pub(super) fn forms<'a>(call: &ToolCall, findings: impl Iterator<Item = &'a Finding>) -> Vec<Form> {
    let form = |finding: &Finding| {
        let secrets = binding::secrets(call, Some(finding));
        let is_plain = |text: &String| mask::line(&secrets.hide(text), LONGEST_TEXT) == *text;
        Form {
            class: finding.class.clone(),
            rule: mask::summary(&secrets.hide(&finding.rule)),
            text: text(call, finding).filter(is_plain),
        }
    };
    Vec::from_iter(findings.map(form).collect::<BTreeSet<_>>())
}

fn text(call: &ToolCall, finding: &Finding) -> Option<String> {
    let Finding { class, rule, .. } = finding;
    if !goes_by_arguments(class) {
        return Some(format!("`{rule}`"));
    }
    let place = match &finding.target {
        // What a database loses may be named only on its input.
        _ if class.is_under("data") => return None,
        Some(Target::Path(path) | Target::Glob(path)) => {
            let is_glob = matches!(finding.target, Some(Target::Glob(_)));
            let parent = Path::new(path).parent().filter(|_| !is_glob);
            parent.map_or(format!(" on {path}"), |it| format!(" in {}", it.display()))
        }
        _ if class.is_under("files") || class.is_read() => return None,
        Some(Target::Host(host)) => format!(" to {host}"),
        Some(Target::Push {
            repo,
            remote,
            branch,
            ..
        }) => format!(" to {remote}/{branch} in {repo}"),
        Some(Target::Reset { repo, .. }) => format!(" in {repo}"),
        None => String::new(),
    };
    let words = match &call.action {
        Action::Shell { command, .. } => outline(command.get(finding.span.clone()?)?, finding)?,
        _ => rule.to_string(),
    };
    Some(format!("`{words}`{place}"))
}

/// The words of `segment`, with `…` for the arguments that may differ.
fn outline(segment: &str, finding: &Finding) -> Option<String> {
    let (words, rule) = (shlex::split(segment)?, &finding.rule);
    let is_of_rule = |word: &str| rule.split(' ').any(|part| part == word);
    let wrappers = words.iter().position(|word| is_of_rule(word)).unwrap_or(0);
    let on_paths = matches!(finding.target, Some(Target::Path(_) | Target::Glob(_)));
    let to_host = matches!(finding.target, Some(Target::Host(_)));
    let (mut outline, mut plain, mut is_value) = (Vec::new(), 0, false);
    for (at, word) in words.iter().enumerate() {
        let is_flag = word.starts_with('-');
        plain += usize::from(at >= wrappers && !is_flag && !is_value);
        let may_hold_more = word.contains(['$', '`', ' ', '\n']);
        let is_kept = if at <= wrappers || is_flag || may_hold_more || is_of_rule(word) {
            true
        } else if on_paths || (to_host && word.contains("://")) || word.parse::<u64>().is_ok() {
            false
        } else {
            is_value || plain <= LEADING_WORDS || word.contains('=')
        };
        if is_kept {
            outline.push(word.as_str());
        } else if outline.last() != Some(&ANY) {
            outline.push(ANY);
        }
        is_value = is_flag && !word.contains('=');
    }
    Some(outline.join(" "))
}
