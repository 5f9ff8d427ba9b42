//! An edit or a write, compared with the file as it is now.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::diff::Diff;
use crate::engine::files;
use crate::tui::doc::{Doc, Lead};
use crate::tui::project::Project;
use crate::tui::text::text;
use crate::tui::theme::{CAUTION, STRONG};

const LARGEST_FILE: usize = 16 << 20;

pub struct Disk<'a> {
    pub project: &'a Project,
    /// Otherwise its paths are another machine's, and ours say nothing about them.
    pub is_local: bool,
    /// The call has yet to run.
    pub is_ahead: bool,
    /// The path that the call asks about, with its links followed.
    pub lands: Option<&'a str>,
}

impl Disk<'_> {
    /// The file's text, `None` if there is no such file, or why it is not known.
    fn read(&self, file: &str) -> Result<Option<String>, Cow<'static, str>> {
        if !self.is_ahead {
            return Err("".into());
        } else if !self.is_local {
            return Err("not compared: the file is on another machine".into());
        }
        match files::read(Path::new(file), LARGEST_FILE).map(String::from_utf8) {
            Ok(Ok(text)) => Ok(Some(text)),
            Ok(Err(_)) => Err("replaces a file that is not text".into()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
            Err(cause) => Err(format!("not compared with the file: {cause}").into()),
        }
    }

    pub fn write(&self, doc: &mut Doc, file: &str, content: &str) {
        match self.read(file) {
            Ok(Some(old)) if old == content => {
                self.show(
                    doc,
                    file,
                    &Diff::of("", content),
                    "the file holds this already",
                );
            }
            Ok(Some(old)) => self.show(doc, file, &Diff::of(&old, content), "overwrites the file"),
            Ok(None) => self.show(doc, file, &Diff::of("", content), "a new file"),
            Err(why) => self.show(doc, file, &Diff::of("", content), &why),
        }
    }

    pub fn edit(&self, doc: &mut Doc, file: &str, [before, after]: [&str; 2], everywhere: bool) {
        let why = match self.read(file) {
            Ok(Some(old)) if !before.is_empty() && before != after => {
                match old.matches(before).count() {
                    0 => "the file does not hold this text now".into(),
                    count if count * after.len() > LARGEST_FILE || (count > 1 && !everywhere) => {
                        format!("the file holds this text {count} times").into()
                    }
                    _ => {
                        let new = old.replace(before, after);
                        let note = if everywhere { "every occurrence" } else { "" };
                        return self.show(doc, file, &Diff::of(&old, &new), note);
                    }
                }
            }
            Ok(Some(_)) => "".into(),
            Ok(None) => "there is no such file now".into(),
            Err(why) => why,
        };
        let notes = [if everywhere { "every occurrence" } else { "" }, &why];
        let notes: Vec<_> = notes.into_iter().filter(|note| !note.is_empty()).collect();
        self.show(
            doc,
            file,
            &Diff::of(before, after).fragment(),
            &notes.join("; "),
        );
    }

    /// Where a write to `path` ends up. For a file that is not there yet, the classifier knows.
    fn landing(&self, path: &Path) -> Option<PathBuf> {
        let classified = || self.lands.map(PathBuf::from);
        path.canonicalize().ok().or_else(classified)
    }

    fn show(&self, doc: &mut Doc, file: &str, diff: &Diff, note: &str) {
        let path = Path::new(file);
        let name = if self.is_local {
            self.project.relative(path)
        } else {
            file.into()
        };
        doc.line(Lead::LabelledQuote("File"), &text(name, STRONG));
        if self.is_local
            && self.is_ahead
            && let Some(real) = self.landing(path).filter(|real| real != path)
        {
            let real = text(self.project.tilde(&real), CAUTION.bold());
            doc.line(Lead::LabelledQuote("Really"), &real);
        }
        doc.fact("", &diff.counts().and(format!("  {note}"), CAUTION));
        diff.write(doc);
    }
}
