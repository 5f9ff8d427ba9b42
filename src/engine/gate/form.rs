//! How far a standing grant for a rule reaches.
//!
//! Any `pip install` is much like another. But `rm -rf docs/old` is no precedent for `rm -rf ~`, nor
//! `terraform apply` in one folder for that in another. So in classes like those a grant keeps to
//! all that the person saw, but for the names of the things acted on.

use std::collections::BTreeSet;
use std::path::Path;

use super::binding;
use crate::engine::call::{Action, ToolCall};
use crate::engine::class::Class;
use crate::engine::classify::{Finding, Prelude, Preludes, Target};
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
/// Redirections that only tidy a command's output.
const TIDYING: [&str; 4] = ["2>&1", "2>/dev/null", ">/dev/null", "&>/dev/null"];
/// Each finding's prelude is a pass over the command, so a longer one has none.
const LONGEST_COMMAND: usize = 8 << 10;
const LONGEST_TEXT: usize = 400;
const ANY: &str = "…";

pub(super) fn goes_by_arguments(class: &Class) -> bool {
    BY_ARGUMENTS.iter().any(|family| class.is_under(family))
}

/// The forms of these findings of `call`. None of them holds a secret.
pub(super) fn forms<'a>(call: &ToolCall, findings: impl Iterator<Item = &'a Finding>) -> Vec<Form> {
    let preludes = match &call.action {
        Action::Shell { command, .. } if command.len() <= LONGEST_COMMAND => {
            Some(Preludes::of(command))
        }
        _ => None,
    };
    let form = |finding: &Finding| {
        let secrets = binding::secrets(call, Some(finding));
        let is_plain = |text: &String| mask::line(&secrets.hide(text), LONGEST_TEXT) == *text;
        Form {
            class: finding.class.clone(),
            rule: mask::summary(&secrets.hide(&finding.rule)),
            text: text(call, finding, preludes.as_ref()).filter(is_plain),
        }
    };
    Vec::from_iter(findings.map(form).collect::<BTreeSet<_>>())
}

fn text(call: &ToolCall, finding: &Finding, preludes: Option<&Preludes>) -> Option<String> {
    let (rule, cwd) = (&finding.rule, Path::new(&call.cwd));
    if !goes_by_arguments(&finding.class) {
        return Some(format!("`{rule}`"));
    }
    let Action::Shell { command, .. } = &call.action else {
        return Some(format!("`{rule}`{}", place(finding, cwd, cwd)?));
    };
    let span = finding.span.as_ref()?;
    let segment = command.get(span.clone())?;
    let words = outline(segment, finding)?;
    // The classifier has followed the prelude to the path, and what is written there may differ.
    if is_on_paths(finding) && !segment.contains('$') {
        return Some(format!("`{words}`{}", place(finding, cwd, cwd)?));
    }
    let Prelude {
        folder,
        setters,
        lead,
    } = preludes?.before(span, cwd)?;
    let setters = setters.into_iter().flat_map(|setter| [setter, "; "]);
    let whole = String::from_iter(setters.chain([lead, &words]));
    let whole = Vec::from_iter(whole.split_whitespace()).join(" ");
    // A here-document's body lies outside the segment, and may be a script or a manifest.
    let is_told = !whole.replace("<<<", "").contains("<<");
    is_told.then_some(format!("`{whole}`{}", place(finding, cwd, &folder)?))
}

fn is_on_paths(finding: &Finding) -> bool {
    matches!(finding.target, Some(Target::Path(_) | Target::Glob(_)))
}

/// What a finding acts on, in a call that starts in `cwd` and has moved on to `folder`.
fn place(Finding { class, target, .. }: &Finding, cwd: &Path, folder: &Path) -> Option<String> {
    Some(match target {
        // What a database loses may be named only on its input.
        _ if class.is_under("data") => return None,
        Some(Target::Path(path)) => match Path::new(path).parent() {
            Some(parent) if class.is_read() || !holds_much(parent, cwd) => {
                format!(" in {}", parent.display())
            }
            _ => format!(" on {path}"),
        },
        Some(Target::Glob(pattern)) => format!(" on {pattern}"),
        _ if class.is_under("files") || class.is_read() => return None,
        Some(Target::Host(host)) => format!(" to {host}"),
        Some(Target::Push {
            repo,
            remote,
            branch,
            ..
        }) => format!(" to {remote}/{branch} in {repo}"),
        Some(Target::Reset { repo, .. }) => format!(" in {repo}"),
        None if class.is_under("process") => String::new(),
        None => format!(" in {}", folder.display()),
    })
}

/// Whether one entry of `folder` says nothing of the next: at the top of the disk, a home or the work.
fn holds_much(folder: &Path, cwd: &Path) -> bool {
    let is_of_homes = |above: &Path| ["/home", "/Users"].map(Path::new).contains(&above);
    cwd.starts_with(folder)
        || folder.components().count() <= 2
        || folder.parent().is_some_and(is_of_homes)
}

/// An id, a number or a file. A bare word may be a verb or a stage, and 0 or 1 may mean all or none.
fn is_name(word: &str) -> bool {
    word.contains(|it: char| it.is_ascii_digit() || it == '.' || it == '/')
        && !word.contains(['*', '=', '<', '>'])
        && !["0", "1", ".", "..", "/"].contains(&word)
}

/// The words of `segment`, with `…` for the arguments that may differ.
fn outline(segment: &str, finding: &Finding) -> Option<String> {
    let (mut words, rule) = (shlex::split(segment)?, &finding.rule);
    words.retain(|word| !TIDYING.contains(&word.as_str()));
    let is_of_rule = |word: &str| rule.split(' ').any(|part| part == word);
    let wrappers = words.iter().position(|word| is_of_rule(word)).unwrap_or(0);
    let to_host = matches!(finding.target, Some(Target::Host(_)));
    let (mut outline, mut plain, mut is_value) = (Vec::new(), 0, false);
    for (at, word) in words.iter().enumerate() {
        let is_flag = word.starts_with('-');
        plain += usize::from(at >= wrappers && !is_flag && !is_value);
        let may_hold_more = word.contains(['$', '`', ' ', '\n']);
        let is_kept = if at <= wrappers || is_flag || may_hold_more || is_of_rule(word) {
            true
        } else if is_on_paths(finding) || (to_host && word.contains("://")) {
            false
        } else {
            let says_what = is_value || plain <= LEADING_WORDS;
            !is_name(word) || (says_what && word.parse::<u64>().is_err())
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
