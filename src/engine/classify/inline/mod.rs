//! Inline programs. One whose every effect is known is judged by those [`effects`]; any other is opaque.
//!
//! Python and JavaScript are translated into one [`tree`], over which [`flow`] follows every value,
//! and a [`library`] for each says what may be used.

mod calls;
mod effects;
mod files;
mod flow;
mod javascript;
mod library;
mod lists;
mod modules;
mod objects;
mod processes;
mod python;
mod source;
mod strings;
mod tree;
mod values;

use tree_sitter::{Language, Node};

use self::effects::Effect;
use self::library::Library;
use self::tree::Program;
use super::judge::Judge;
use super::shell::State;
use super::{sitter, value};
use crate::engine::class::Class;

struct Dialect {
    grammar: fn() -> Language,
    translate: fn(&str, Node<'_>) -> Program,
    library: Library,
    /// `a.b` and `a['b']` are the same, as in JavaScript.
    keys_are_members: bool,
}

/// Where a program runs.
struct Setting<'s> {
    arguments: &'s [String],
    cwd: &'s str,
    /// Where it finds modules first.
    folder: &'s str,
    home: Option<&'s str>,
    /// The folder for temporary files.
    temporary: &'s str,
    resolve: &'s dyn Fn(&str) -> Option<String>,
    /// Whether a module is the project's own.
    is_own: &'s dyn Fn(&str) -> bool,
    out_of_time: &'s dyn Fn() -> bool,
}

/// The text of a program, and the file that it is in, if any.
#[derive(Clone, Copy)]
pub struct Code<'c> {
    pub text: &'c str,
    pub file: Option<&'c str>,
}

impl<'c> From<&'c str> for Code<'c> {
    fn from(text: &'c str) -> Self {
        Self { text, file: None }
    }
}

impl Judge<'_> {
    pub fn inline_python(&mut self, code: Code<'_>, arguments: &[String], state: &State) {
        self.inline(&python::DIALECT, code, arguments, state);
    }

    pub fn inline_javascript(&mut self, code: Code<'_>, arguments: &[String], state: &State) {
        self.inline(&javascript::DIALECT, code, arguments, state);
    }

    fn inline(&mut self, dialect: &Dialect, code: Code<'_>, arguments: &[String], state: &State) {
        let cwd = &self.land(&state.cwd, true).unwrap_or_else(value::any);
        let folder = code.file.map_or(cwd.as_str(), value::parent);
        let is_moved = ["TMPDIR", "TEMP", "TMP"]
            .iter()
            .any(|name| state.elements(name).is_some());
        let temporary = self.temporary_folder().filter(|_| !is_moved);
        let setting = Setting {
            temporary: &temporary.unwrap_or_else(value::any),
            arguments,
            cwd,
            folder,
            home: self.home.as_deref(),
            resolve: &|path| self.resolve(cwd, path),
            is_own: &|module| self.is_own_module(module, folder),
            out_of_time: self.context.out_of_time,
        };
        let effects = dialect
            .effects(code.text, &setting)
            .unwrap_or(vec![Effect::Unproved]);
        if self.judge_effects(effects, folder, state) {
            self.class(Class::READ_SHELL);
        } else {
            self.unreadable(
                "runs inline code whose effects cannot all be told",
                code.text,
                &state.cwd,
            );
        }
    }
}

impl Dialect {
    fn effects(&self, code: &str, setting: &Setting<'_>) -> Option<Vec<Effect>> {
        let text = value::unglobbed(code)
            .replace(value::TOKEN, "0")
            .replace("\r\n", "\n");
        let text = text.trim_start_matches('\u{feff}');
        // An unknown part could be any code, and parsers disagree about what ends a line.
        if !value::is_exact(text) || text.contains(['\r', '\x0c', '\0', '\u{2028}', '\u{2029}']) {
            return None;
        }
        let tree = sitter::parse(&(self.grammar)(), text, setting.out_of_time)?;
        let program = (self.translate)(text, tree.root_node());
        Some(flow::effects(&program, self, setting))
    }
}
