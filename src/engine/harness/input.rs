//! A tool's input, and the shapes of it that harnesses share.

use serde_json::Value;

use super::patch;
use crate::engine::call::{Action, Dialect, FileChange, Reach};
use crate::engine::verdict::{Code, Denial};

pub(super) struct Input<'a> {
    pub tool: &'a str,
    pub value: &'a Value,
}

impl<'a> Input<'a> {
    pub fn get(&self, key: &str) -> Option<&'a Value> {
        self.value.get(key).filter(|value| !value.is_null())
    }

    /// Whether `key` holds one of `words`.
    pub fn says(&self, key: &str, words: &[&str]) -> bool {
        let word = self.get(key).and_then(Value::as_str);
        word.is_some_and(|word| words.contains(&word))
    }

    /// Whether `key` holds anything but `false`. Harnesses coerce strings and numbers.
    pub fn is_set(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value != false)
    }

    pub fn text(&self, key: &str) -> Result<&'a str, Denial> {
        let text = self.get(key).and_then(Value::as_str);
        text.ok_or_else(|| self.lacks(key))
    }

    /// The text at `key`, unless it is absent or empty. Any other type is refused.
    pub fn optional(&self, key: &str) -> Result<Option<&'a str>, Denial> {
        let text = self.get(key).map(|_| self.text(key)).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    /// Every text at any of `keys`, each of which may hold one or a list.
    pub fn list(&self, keys: &[&str]) -> Result<Vec<String>, Denial> {
        let mut texts = Vec::new();
        for key in keys {
            let items = match self.get(key) {
                Some(Value::Array(items)) => items,
                Some(item) => std::slice::from_ref(item),
                None => continue,
            };
            for item in items {
                texts.push(item.as_str().ok_or_else(|| self.lacks(key))?.to_owned());
            }
        }
        texts.retain(|text| !text.is_empty());
        Ok(texts)
    }

    /// Like [`Self::list`], but refuses an input that has none.
    fn required(&self, keys: &[&str]) -> Result<Vec<String>, Denial> {
        let texts = Some(self.list(keys)?).filter(|texts| !texts.is_empty());
        texts.ok_or_else(|| self.lacks(&keys.join("` or `")))
    }

    fn lacks(&self, key: &str) -> Denial {
        let tool = self.tool;
        let detail = format!("the input of `{tool}` needs text in `{key}`. Correct the call");
        Denial::new(Code::Io, detail)
    }

    pub fn shell(&self, dialect: Dialect) -> Result<Action, Denial> {
        let command = self.text("command")?.into();
        Ok(Action::Shell { command, dialect })
    }

    /// Writes the files named at `files`, in a way that only the input describes.
    pub fn change(&self, files: &[&str]) -> Result<Action, Denial> {
        self.changes(files, FileChange::Write)
    }

    pub fn delete(&self, files: &[&str]) -> Result<Action, Denial> {
        self.changes(files, FileChange::Delete)
    }

    fn changes(&self, files: &[&str], kind: fn(String) -> FileChange) -> Result<Action, Denial> {
        let changes = self.required(files)?.into_iter().map(kind).collect();
        Ok(Action::Change { changes })
    }

    pub fn write(&self, files: &[&str], content: &str) -> Result<Action, Denial> {
        match (self.required(files)?.as_slice(), self.text(content)) {
            ([file], Ok(content)) => Ok(Action::Write {
                file: file.clone(),
                content: content.into(),
            }),
            _ => self.change(files),
        }
    }

    /// Replaces `old_string` by `new_string`, everywhere if `all` is true.
    pub fn edit(&self, files: &[&str], all: &str) -> Result<Action, Denial> {
        self.replace(files, ["old_string", "new_string", all])
    }

    pub fn replace(&self, files: &[&str], keys: [&str; 3]) -> Result<Action, Denial> {
        let [before, after, all] = keys;
        let all = self.get(all).map(Value::as_bool);
        let texts = (self.text(before), self.text(after));
        match (self.required(files)?.as_slice(), texts) {
            ([file], (Ok(before), Ok(after))) if all != Some(None) => Ok(Action::Edit {
                file: file.clone(),
                before: before.into(),
                after: after.into(),
                replace_all: all.flatten(),
            }),
            _ => self.change(files),
        }
    }

    /// Applies the patch that is the whole input, or the one text at `keys`.
    pub fn patch(&self, keys: &[&str]) -> Result<Action, Denial> {
        let text = match self.value.as_str() {
            Some(text) => text.into(),
            None => self.required(keys)?.join("\n"),
        };
        let changes = patch::changes(&text)?;
        Ok(Action::Patch { text, changes })
    }

    pub fn read(&self, files: &[&str]) -> Result<Action, Denial> {
        let (paths, reach) = (self.required(files)?, Reach::File);
        Ok(Action::Read { paths, reach })
    }

    /// Looks through the folders at `folders`, for files that match the patterns at `globs`.
    ///
    /// A pattern is a path too: it can leave its folder, or single out a secret.
    pub fn search(&self, folders: &[&str], globs: &[&str], reach: Reach) -> Result<Action, Denial> {
        let (mut paths, globs) = (self.list(folders)?, self.list(globs)?);
        let matches: Vec<_> = if paths.is_empty() {
            globs
        } else {
            let beneath = |folder| globs.iter().map(move |glob| join(folder, glob));
            paths.iter().map(String::as_str).flat_map(beneath).collect()
        };
        if paths.is_empty() && !matches.is_empty() {
            paths.push(".".into());
        }
        paths.extend(matches);
        Ok(Action::Read { paths, reach })
    }

    pub fn fetch(&self, keys: &[&str]) -> Result<Action, Denial> {
        let urls = self.required(keys)?;
        Ok(Action::Fetch { urls })
    }
}

/// `path` as seen from `base`.
pub(super) fn join(base: &str, path: &str) -> String {
    if base.is_empty() || path.starts_with('/') {
        path.into()
    } else {
        format!("{}/{path}", base.trim_end_matches('/'))
    }
}
