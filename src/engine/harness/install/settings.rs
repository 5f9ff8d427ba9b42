//! One settings file, and the hooks of ours in it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::command::PROJECT_ONLY;
use super::setup::Layout;
use super::{Edit, Error, HookCommand, Site, Syntax};
use crate::engine::files::if_present;
use crate::engine::harness::Harness;

pub(super) struct Settings {
    pub file: PathBuf,
    pub value: Value,
    syntax: Syntax,
    /// `None` when the file does not exist.
    text: Option<String>,
}

/// One handler in a settings file that runs our hook.
#[derive(Clone, Debug)]
pub struct Registration {
    pub file: PathBuf,
    pub event: String,
    /// The command as the harness runs it.
    pub line: String,
    pub command: HookCommand,
    pub(super) handler: Value,
    pub(super) matcher: Option<String>,
}

impl Registration {
    pub(super) fn is_pinned_to(&self, root: &Path) -> bool {
        self.command
            .flag("--dir")
            .is_some_and(|dir| root == Path::new(dir))
    }

    /// The one project that a hook in the user's settings answers for.
    pub(super) fn project(&self) -> Option<&Path> {
        let dir = self.command.flag("--dir").map(Path::new);
        dir.filter(|_| self.command.has(PROJECT_ONLY))
    }

    /// Whether the program is named by a path, at which there is nothing.
    pub fn is_missing(&self) -> bool {
        let program = Path::new(&self.command.program);
        program.is_absolute() && !program.exists()
    }
}

impl Settings {
    pub fn load(file: PathBuf, syntax: Syntax) -> Result<Self, Error> {
        let text = match if_present(fs::read_to_string(&file)) {
            Ok(text) => text,
            Err(source) => return Err(Error::Io { file, source }),
        };
        match syntax.parse(text.as_deref().unwrap_or_default()) {
            Ok(value) => Ok(Self {
                file,
                value,
                syntax,
                text,
            }),
            Err(cause) => Err(Error::Unusable { file, cause }),
        }
    }

    /// Why the harness would skip the file as it is on disk.
    pub fn objection(&self) -> Option<String> {
        self.syntax.objection(self.text.as_deref()?)
    }

    pub fn registrations(&self, harness: Harness, site: &Site) -> Vec<Registration> {
        let events = self.value.get("hooks").and_then(Value::as_object);
        let mut found = Vec::new();
        for (event, entries) in events.into_iter().flatten() {
            for entry in entries.as_array().into_iter().flatten() {
                let grouped = entry.get("hooks").and_then(Value::as_array);
                let handlers = grouped.map_or(std::slice::from_ref(entry), Vec::as_slice);
                found.extend(handlers.iter().filter_map(|handler| {
                    let line = handler.get("bash").or(handler.get("command"))?.as_str()?;
                    Some(Registration {
                        file: self.file.clone(),
                        event: event.clone(),
                        line: line.into(),
                        command: HookCommand::find(line, harness, site.binary)?,
                        handler: handler.clone(),
                        matcher: entry.get("matcher").and_then(Value::as_str).map(Into::into),
                    })
                }));
            }
        }
        found
    }

    /// Takes out `old`, and adds a handler for each event in `new`.
    ///
    /// A handler that had an entry to itself is replaced where it stands, since Codex ties its
    /// trust in every hook to the hook's position.
    pub fn replace(
        &mut self,
        old: &[Registration],
        new: &[(&str, Value)],
        layout: Layout,
    ) -> Result<(), Error> {
        let mut events: Vec<_> = old.iter().map(|old| old.event.as_str()).collect();
        events.extend(new.iter().map(|(event, _)| *event));
        for event in events {
            let handler = new.iter().find(|(name, _)| *name == event);
            let mut entry = handler.map(|(_, handler)| match layout {
                Layout::Grouped => json!({ "hooks": [handler] }),
                Layout::Versioned { .. } | Layout::Hermes => handler.clone(),
            });
            let is_ours = |candidate: &Value| {
                handler.is_some_and(|(_, handler)| handler == candidate)
                    || old.iter().any(|old| old.handler == *candidate)
            };
            self.edit_list(&["hooks", event], |entries| {
                entries.retain_mut(|present| {
                    let stays = match present.get_mut("hooks").and_then(Value::as_array_mut) {
                        Some(handlers) if !handlers.is_empty() => {
                            handlers.retain(|handler| !is_ours(handler));
                            !handlers.is_empty()
                        }
                        _ => !is_ours(present),
                    };
                    stays || entry.take().map(|entry| *present = entry).is_some()
                });
                entries.extend(entry);
            })?;
        }
        Ok(())
    }

    /// Edits the list at `path`.
    pub fn edit_list(
        &mut self,
        path: &[&str],
        edit: impl FnOnce(&mut Vec<Value>),
    ) -> Result<(), Error> {
        self.edit(path, |value| {
            let mut items = match value.take() {
                Value::Null => Vec::new(),
                Value::Array(items) => items,
                _ => return None,
            };
            edit(&mut items);
            if !items.is_empty() {
                *value = items.into();
            }
            Some(())
        })
    }

    /// Edits the value at `path`, where null stands for none. Maps on the way come and go with it.
    pub fn edit(
        &mut self,
        path: &[&str],
        edit: impl FnOnce(&mut Value) -> Option<()>,
    ) -> Result<(), Error> {
        descend(&mut self.value, path, edit).ok_or_else(|| Error::Unusable {
            file: self.file.clone(),
            cause: format!(
                "`{}` does not have the form that the harness expects",
                path.join(".")
            ),
        })
    }

    /// What has to change on disk for the file to say `self.value`.
    pub fn into_edit(self) -> Result<Edit, Error> {
        let (file, before) = (self.file, self.text);
        let after = match self
            .syntax
            .rewrite(before.as_deref().unwrap_or_default(), &self.value)
        {
            Ok(after) => after,
            Err(cause) => return Err(Error::Unusable { file, cause }),
        };
        // A file that we emptied goes, unless it is a link or still holds a comment.
        let bare: String = after.split_whitespace().collect();
        let is_spent = ["", "{}", r#"{"version":1}"#].contains(&bare.as_str())
            && before.as_ref() != Some(&after)
            && !file.is_symlink();
        let after = (!is_spent).then_some(after);
        Ok(Edit {
            file,
            before,
            after,
        })
    }
}

fn descend(
    value: &mut Value,
    path: &[&str],
    edit: impl FnOnce(&mut Value) -> Option<()>,
) -> Option<()> {
    let Some((key, rest)) = path.split_first() else {
        return edit(value);
    };
    if value.is_null() {
        *value = Map::new().into();
    }
    let map = value.as_object_mut()?;
    let child = map.entry(*key).or_insert(Value::Null);
    descend(child, rest, edit)?;
    if child.is_null() || child.as_object().is_some_and(Map::is_empty) {
        map.remove(*key);
    }
    Some(())
}
