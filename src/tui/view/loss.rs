//! What a call would destroy, in words.

use std::path::PathBuf;

use super::words::size;
use crate::engine::loss::{Files, Loss};
use crate::engine::words::counted;
use crate::tui::doc::{Doc, Lead};
use crate::tui::project::Project;
use crate::tui::text::{Text, is_a_word, text};
use crate::tui::theme::{BAD, CAUTION, FAINT, GOOD, PLAIN};

const MOST_NAMED: usize = 4;

pub fn write(doc: &mut Doc, project: &Project, loss: &Loss) {
    let grave = |words: String| text(words, BAD.bold());
    let named = |paths: &[PathBuf]| {
        paths
            .iter()
            .take(MOST_NAMED)
            .map(|it| project.relative(it))
            .collect()
    };
    let (headline, names, total): (Text, Vec<String>, usize) = match loss {
        Loss::Unknown(why) => (text(format!("unknown: {why}"), CAUTION), Vec::new(), 0),
        Loss::Files(files) => (
            deleted(files),
            named(&files.unsaved),
            (files.modified + files.untracked) as usize,
        ),
        Loss::Edits { files, lines } => {
            let headline = match (files.len(), lines) {
                (0, _) => text("no uncommitted edits to tracked files", PLAIN),
                (count, lines) => grave(format!("uncommitted edits to {}", counted(count, "file")))
                    .join(
                        &lines
                            .map(|(added, removed)| {
                                text(format!("  +{added}"), GOOD).and(format!(" -{removed}"), BAD)
                            })
                            .unwrap_or_default(),
                    ),
            };
            (headline, named(files), files.len())
        }
        Loss::Untracked { files, ignored } => {
            let mut headline = grave(format!("up to {}", counted(files.len(), "untracked file")));
            if *ignored > 0 {
                headline.push(
                    &format!(", and with -x or -X {}", counted(*ignored, "ignored path")),
                    PLAIN,
                );
            }
            (headline, named(files), files.len())
        }
        Loss::Commits { branch, commits } => {
            let branch = if is_a_word(branch) {
                branch
            } else {
                "the remote branch"
            };
            let place = text(format!(" on {branch}"), PLAIN);
            history(commits, &place.and(", as of the last fetch", FAINT))
        }
        Loss::LeftBehind(commits) => history(commits, &text(" taken off this branch", PLAIN)),
    };
    doc.line(Lead::Label("At stake", BAD.bold()), &headline);
    for name in &names {
        doc.line(Lead::LabelledQuote(""), &text(name, PLAIN));
    }
    if total > names.len() {
        doc.fact(
            "",
            &text(format!("  and {} more", total - names.len()), FAINT),
        );
    }
}

fn history(commits: &[String], place: &Text) -> (Text, Vec<String>, usize) {
    let headline = match commits.len() {
        0 => text("no commit", PLAIN),
        count => text(counted(count, "commit"), BAD.bold()),
    };
    let named = commits.iter().take(MOST_NAMED).cloned().collect();
    (headline.join(place), named, commits.len())
}

fn deleted(files: &Files) -> Text {
    if files.count == 0 && !files.is_partial {
        return text("no file: there is none at that path now", PLAIN);
    }
    let bound = if files.is_partial { "at least " } else { "" };
    let mut line = text(
        format!("{bound}{}", counted(files.count, "file")),
        BAD.bold(),
    );
    line.push(&format!(", {}", size(files.bytes)), PLAIN);
    let known = files.untracked + files.modified + files.ignored + files.committed;
    let kinds = [
        (files.untracked, "untracked", BAD),
        (files.modified, "modified", BAD),
        (files.count - known, "not known to be in git", CAUTION),
        (files.ignored, "ignored", PLAIN),
        (files.committed, "committed", PLAIN),
    ];
    for (index, (count, kind, style)) in kinds.iter().filter(|kind| kind.0 > 0).enumerate() {
        line.push(if index == 0 { ": " } else { ", " }, PLAIN);
        line.push(&format!("{count} {kind}"), *style);
    }
    line
}
