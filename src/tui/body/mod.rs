//! Lays out the bytes that a row is about. This reads files, so it runs off the drawing path.

mod command;
mod diff;
mod json;
mod patch;
mod policy;

use std::borrow::Cow;
use std::io::ErrorKind;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::doc::{Doc, Lead};
use super::item::{Item, Kind};
use super::project::{Asked, Project};
use super::text::text;
use super::theme::{BAD, CAUTION, FAINT, PLAIN, STRONG};
use crate::engine::digest::Digest;
use crate::engine::files;
use crate::engine::log::Payload;
use crate::engine::loss::branch_at;
use crate::engine::state::Status;
use diff::Diff;

const LARGEST_FILE: usize = 16 << 20;
/// A payload of more lines is shown as its exact bytes, which take far less memory.
const MOST_LINES: usize = 400_000;

#[derive(Debug, Default)]
pub struct Body {
    pub doc: Doc,
    /// The hash of the bytes that `doc` shows, if they were read and verified.
    pub bound: Option<Digest>,
    pub form: Form,
    /// It is a command of a few rows.
    pub is_short: bool,
    /// The folder that the payload binds.
    pub cwd: Option<String>,
    pub branch: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    Command,
    Edit,
    Write,
    Patch,
    #[default]
    Other,
}

/// The payloads that have a form of their own. Any other field makes it plain JSON, so that nothing
/// that is bound goes unshown. `tool` is in the facts, and `rule` follows from `file`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    tool: Option<String>,
    #[serde(rename = "rule")]
    _rule: Option<IgnoredAny>,
    cwd: Option<String>,
    command: Option<String>,
    patch: Option<String>,
    file: Option<String>,
    content: Option<String>,
    before: Option<String>,
    after: Option<String>,
    replace_all: Option<bool>,
}

impl Body {
    pub fn read(item: &Item, raw: bool) -> Self {
        let mut body = Self::default();
        let payload = match (&item.kind, item.identity().digest) {
            (Kind::Policy, _) => return policy::read(&item.project, raw),
            (Kind::Standing(_), _) => return body,
            (_, hash) => hash.map(|hash| item.project.gate.store.payloads().get(hash)),
        };
        match payload {
            Some(Ok(payload)) => return Self::of(item, &payload, raw),
            Some(Err(cause)) if item.asked().is_some() => {
                body.doc
                    .say(format!("Only its summary can be shown: {cause}."), BAD);
            }
            _ => {}
        }
        body.doc.quote(&item.summary(), PLAIN);
        body
    }

    pub fn of(item: &Item, payload: &Payload, raw: bool) -> Self {
        let (asked, bytes) = (item.asked(), payload.text());
        let mut body = Self {
            bound: Some(payload.hash()),
            ..Self::default()
        };
        if let Some(call) = asked.filter(|it| it.is_local()).and_then(|it| it.call()) {
            body.branch = branch_at(Path::new(&call.cwd));
        }
        if raw || bytes.matches("\\n").count() > MOST_LINES {
            body.doc
                .fact("SHA-256", &text(payload.hash().as_str(), FAINT));
            body.doc.quote(bytes, PLAIN);
            return body;
        }
        let disk = Disk {
            project: &item.project,
            is_local: asked.is_some_and(|it| it.is_local()),
            is_ahead: asked
                .is_some_and(|it| matches!(it.status, Status::Pending | Status::Granted)),
        };
        let fields = serde_json::from_str(bytes).ok();
        let asking = asked.map(|asked| asking(asked)).unwrap_or_default();
        match fields.and_then(|fields| body.lay_out(fields, &asking, &disk)) {
            Some(form) => body.form = form,
            None => match payload.value() {
                Some(value) => json::write(&mut body.doc, &value),
                None => body.doc.quote(bytes, PLAIN),
            },
        }
        body
    }

    fn lay_out(&mut self, fields: Fields, asking: &[Range<usize>], disk: &Disk) -> Option<Form> {
        let Fields {
            tool,
            cwd,
            command,
            patch,
            file,
            content,
            before,
            after,
            replace_all,
            ..
        } = fields;
        let doc = &mut self.doc;
        let form = match (command, patch, file, content, before, after, replace_all) {
            (Some(command), None, None, None, None, None, None) => {
                command::write(doc, &command, tool.is_none(), asking);
                self.is_short = command.len() <= 300 && command.lines().count() <= 4;
                Form::Command
            }
            (None, Some(patch), None, None, None, None, None) => {
                patch::write(doc, &patch);
                Form::Patch
            }
            (None, None, Some(file), Some(content), None, None, None) => {
                disk.write(doc, &file, &content);
                Form::Write
            }
            (None, None, Some(file), None, Some(before), Some(after), all) => {
                disk.edit(doc, &file, [&before, &after], all == Some(true));
                Form::Edit
            }
            _ => return None,
        };
        self.cwd = cwd;
        Some(form)
    }
}

/// The bytes of a command that ask.
fn asking(asked: &Asked) -> Vec<Range<usize>> {
    let findings = asked.call().into_iter().flat_map(|call| &call.findings);
    let asks = findings.filter(|it| asked.question.classes().any(|class| *class == it.class));
    asks.filter_map(|finding| finding.span.clone()).collect()
}

/// The files that a change is compared with.
struct Disk<'a> {
    project: &'a Project,
    /// Otherwise its paths are another machine's, and ours say nothing about them.
    is_local: bool,
    /// The call has yet to run.
    is_ahead: bool,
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

    fn write(&self, doc: &mut Doc, file: &str, content: &str) {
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

    fn edit(&self, doc: &mut Doc, file: &str, [before, after]: [&str; 2], everywhere: bool) {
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

    fn show(&self, doc: &mut Doc, file: &str, diff: &Diff, note: &str) {
        let path = Path::new(file);
        let name = if self.is_local {
            self.project.relative(path)
        } else {
            file.into()
        };
        let heading = text(name, STRONG).and("  ", PLAIN).join(&diff.counts());
        doc.line(
            Lead::Label("File", FAINT),
            &heading.and(format!("  {note}"), CAUTION),
        );
        if self.is_local
            && self.is_ahead
            && let Some(real) = path.canonicalize().ok().filter(|real| real != path)
        {
            doc.fact("Really", &text(self.project.tilde(&real), CAUTION));
        }
        diff.write(doc);
    }
}
