//! Lays out the bytes that a row is about. This reads files, so it runs off the drawing path.

mod basis;
mod command;
mod diff;
mod file;
mod json;
mod patch;
mod policy;

use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::doc::Doc;
use super::item::{Item, Kind};
use super::text::text;
use super::theme::{BAD, FAINT, PLAIN};
use crate::engine::classify::Target;
use crate::engine::digest::Digest;
use crate::engine::log::Payload;
pub use basis::Basis;
use file::Disk;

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
    pub basis: Basis,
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
            body.basis.note_checkout(Path::new(&call.cwd));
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
            is_ahead: asked.is_some_and(|it| it.status.is_open()),
            lands: asked.and_then(|it| {
                it.asking().find_map(|finding| match &finding.target {
                    Some(Target::Path(path)) => Some(path.as_str()),
                    _ => None,
                })
            }),
        };
        let fields = serde_json::from_str(bytes).ok();
        let asking = asked.into_iter().flat_map(|asked| asked.asking());
        let asking: Vec<_> = asking.filter_map(|finding| finding.span.clone()).collect();
        match fields.and_then(|fields| body.lay_out(fields, &asking, &disk)) {
            Some(form) => body.form = form,
            None => match payload.value() {
                Some(value) => json::write(&mut body.doc, &value),
                None => body.doc.quote(bytes, PLAIN),
            },
        }
        body
    }

    /// Whether the two would put the same on screen.
    pub fn reads_like(&self, other: &Self) -> bool {
        self.doc.reads_like(&other.doc) && self.basis.branch() == other.basis.branch()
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
        if let Some(file) = file.as_ref().filter(|_| disk.is_local && disk.is_ahead) {
            self.basis.note_file(Path::new(file));
        }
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
