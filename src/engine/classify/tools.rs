//! Judges each kind of tool call.

use super::judge::Judge;
use super::paths::{Access, Made};
use super::{MAX_COMMAND, value};
use crate::engine::call::{Action, Dialect, FileChange, Reach, ToolCall};
use crate::engine::class::Class;
use crate::engine::verdict::Code;

impl Judge<'_> {
    pub fn tool_call(&mut self, call: &ToolCall) {
        // Another machine's call that does not say where it runs may run anywhere.
        let cwd = if self.context.remote {
            value::join(&format!("/{}", value::ANY), &call.cwd)
        } else {
            value::join(&self.root, &call.cwd)
        };
        match &call.action {
            Action::Shell { command, .. } if command.len() > MAX_COMMAND => {
                self.refuse(
                    Code::Unparseable,
                    "the command is longer than 1 MiB; split it, or put it in a script",
                );
            }
            Action::Shell { command, dialect } => self.shell_call(command, *dialect, cwd),
            Action::Edit { file, .. } | Action::Write { file, .. } => {
                self.tool_path(&cwd, file, Access::Write)
            }
            Action::Patch { changes, .. } | Action::Change { changes } => {
                self.file_changes(&cwd, changes)
            }
            Action::Read { paths, reach } => {
                let access = match reach {
                    Reach::Names => Access::Look,
                    Reach::File => Access::Read,
                    Reach::Tree => Access::ReadTree,
                };
                self.class(Class::READ_SHELL);
                if paths.is_empty() {
                    self.access(&cwd, ".", access);
                }
                if *reach == Reach::Tree {
                    self.search_tool(&cwd, paths, &call.input);
                }
                for path in paths {
                    self.tool_path(&cwd, path, access);
                    for spelling in super::shell::braces(path).unwrap_or_else(|| vec![value::any()])
                    {
                        self.tool_path(&cwd, &value::glob(&spelling), access);
                    }
                }
            }
            Action::Fetch { urls } => {
                self.class(Class::READ_WEB);
                urls.iter().for_each(|url| self.fetch(&cwd, url));
            }
            Action::Classed(class) => self.class(class.clone()),
            Action::Unknown => {
                let mapped = self
                    .context
                    .settings
                    .tools
                    .iter()
                    .find(|(pattern, _)| value::like(pattern, &call.tool));
                self.class(mapped.map_or(Class::TOOL_UNMAPPED, |(_, class)| class.clone()));
            }
            Action::Inert => {}
        }
    }

    pub fn file_changes(&mut self, cwd: &str, changes: &[FileChange]) {
        if changes.is_empty() {
            self.opaque("changes files that it does not name");
        }
        // A patch that also writes may be moving or rewriting what it deletes.
        let writes = changes
            .iter()
            .any(|change| matches!(change, FileChange::Write(_)));
        for change in changes {
            if writes && let FileChange::Delete(path) = change {
                let source = self.resolve(cwd, path).unwrap_or_else(value::any);
                self.made.push(("(patch)".into(), Made::Copy(source)));
            }
            let access = if matches!(change, FileChange::Delete(_)) {
                Access::Remove
            } else {
                Access::Write
            };
            self.tool_path(cwd, change.path(), access);
        }
    }

    fn shell_call(&mut self, command: &str, dialect: Dialect, cwd: String) {
        self.span = Some(0..command.len());
        self.rule = "shell".into();
        if !value::is_exact(command) {
            self.opaque("holds Unicode noncharacters");
        }
        if dialect == Dialect::PowerShell {
            self.rule = "powershell".into();
            return self.unreadable("PowerShell is not read", &command.replace('\\', "/"), &cwd);
        }
        self.command_line(command, cwd);
    }

    /// Harnesses expand a leading `~` in a file tool's path.
    fn tool_path(&mut self, cwd: &str, path: &str, access: Access) {
        let path = match value::beneath(path, "~") {
            Some(rest) => value::join(&self.home.clone().unwrap_or_else(value::any), rest),
            None => path.to_owned(),
        };
        self.access(cwd, &path, access);
    }
}
