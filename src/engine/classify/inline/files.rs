//! Calls that open, list or remove files.

use super::Effect;
use super::calls::Call;
use super::flow::Flow;
use super::library::{Api, FileApi, Item};
use super::objects::INTERPRETER;
use super::strings::{ANY_NAME, joined};
use super::tree::Slot;
use super::values::{Atom, Site, Value};
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, DEEP, TOKEN};

impl Flow<'_> {
    pub fn file_call(&mut self, api: FileApi, call: &Call) -> Value {
        let (positions, keywords) = match api {
            FileApi::Open => (4, "mode encoding errors newline buffering"),
            // The keywords of Python's readers say how to parse, and none names a path.
            FileApi::Read => (3, "*"),
            FileApi::Write => (4, "encoding errors newline xml_declaration"),
            FileApi::MakeFolder => (2, "parents exist_ok"),
            FileApi::Database => (1, "uri timeout"),
            FileApi::Check => (1, "doraise"),
            FileApi::Lines => return self.lines(call),
            FileApi::CopyTree if self.dialect.keys_are_members => (3, ""),
            FileApi::CopyTree => (2, "dirs_exist_ok"),
            FileApi::Glob => (1, "recursive"),
            FileApi::Walk => (1, "topdown"),
            FileApi::Remove | FileApi::RemoveTree => (2, "missing_ok ignore_errors"),
            _ => (2, ""),
        };
        let has_path = call.arguments.iter().any(|it| it.0 == Slot::Position(0));
        let lists_here = api == FileApi::Names && call.arguments.is_empty();
        if !call.fits(positions, keywords) || !(has_path || lists_here) {
            self.unproved();
        }
        let paths = if lists_here {
            vec![".".into()]
        } else {
            call.at(0).texts()
        };
        let mut result: Value = paths
            .iter()
            .map(|it| self.file_use(api, it, call))
            .collect();
        // A file descriptor, or nothing for the current folder.
        if call.at(0).has(&Atom::Inert) {
            result.absorb(&Atom::Data.into());
        }
        match api {
            // Node takes a flag among the options, which can empty the file that it reads.
            FileApi::Read => self.check_option_keys(&call.at(1), "encoding"),
            FileApi::CopyTree => self.check_option_keys(&call.at(2), "recursive force"),
            _ => {}
        }
        // Node copies what it needs from its options, and calls back with data.
        if self.dialect.keys_are_members {
            self.trusts_data |= call.at(2).has(&Atom::Data) || call.at(3).has(&Atom::Data);
            self.show(&call.rest());
        } else {
            self.escape(&call.rest());
        }
        if api == FileApi::Open {
            Atom::Inert.into()
        } else {
            result
        }
    }

    fn lines(&mut self, call: &Call) -> Value {
        if !call.fits(1, "inplace encoding") {
            return self.unproved();
        }
        let mut paths = self.over(&call.at(0), |flow, given| match flow.followed(given) {
            Some(_) => flow.elements(&given.clone().into()),
            None => given.clone().into(),
        });
        // When it is given no file, it takes the program's arguments.
        let arguments = self.program_arguments();
        let mut given = self.elements(&arguments).texts();
        given.retain(|it| &**it != INTERPRETER);
        paths.absorb(&given.iter().map(|it| Value::from(Atom::text(it))).collect());
        let edits = (call.arguments.iter()).any(|it| it.0 == Slot::Keyword("inplace".into()));
        self.prints_to_file |= edits;
        for path in paths.texts() {
            self.access(&path, Access::Read);
            if edits {
                self.access(&path, Access::Write);
                self.truncated.insert(path.to_string());
            }
        }
        self.escape(&call.rest())
    }

    pub fn new_folder(&mut self) -> Value {
        self.unique_folder(&joined(self.setting.temporary, "tmp"))
    }

    fn unique_folder(&mut self, start: &str) -> Value {
        let path = format!("{start}{TOKEN}");
        self.effect(Effect::Folder(path.clone()));
        Atom::text(&path).into()
    }

    /// Notes a call that could put something in an open file.
    pub fn note_content(&mut self, method: Option<&String>, call: &Call) {
        let is_writer = method.is_some_and(|name| value::listed("write* *dump* *Writer", name))
            || (method.is_none() && self.prints_to_file)
            || call
                .arguments
                .iter()
                .any(|it| it.0 == Slot::Keyword("file".into()));
        self.writes_content |= is_writer && call.all().atoms().any(|it| *it != Atom::text(""));
    }

    fn access(&mut self, path: &str, access: Access) {
        self.effect(Effect::Path(path.to_owned(), access));
    }

    fn file_use(&mut self, api: FileApi, path: &str, call: &Call) -> Value {
        match api {
            FileApi::Open => {
                let modes = call
                    .at(1)
                    .or(&call.those(|it| *it == Slot::Keyword("mode".into())));
                let modes = modes.texts().concat();
                let only_reads = modes.chars().all(|letter| "rbt:gz".contains(letter));
                if modes.is_empty() || modes.contains(['r', '+']) || !value::is_exact(&modes) {
                    self.access(path, Access::Read);
                }
                if !only_reads {
                    self.access(path, Access::Write);
                }
                if modes.contains(['w', '+']) {
                    self.truncated.insert(path.to_owned());
                }
            }
            // Some readers fetch a URL, or expand a home folder.
            FileApi::Read if path.contains(':') || path.starts_with('~') => return self.unproved(),
            FileApi::Read | FileApi::Check => self.access(path, Access::Read),
            FileApi::CopyFile | FileApi::CopyTree => {
                let flag = if api == FileApi::CopyTree {
                    "-RT"
                } else {
                    "-f"
                };
                for copy in call.at(1).texts() {
                    self.effect(Effect::Copy(flag, path.to_owned(), copy.to_string()));
                }
            }
            FileApi::Write => {
                self.access(path, Access::Write);
                if call.at(1).has(&Atom::text("")) {
                    self.effect(Effect::Empty(path.to_owned()));
                }
            }
            FileApi::MakeFolder => self.effect(Effect::Folder(path.to_owned())),
            FileApi::MakeUnique => return self.unique_folder(path),
            FileApi::Remove => self.access(path, Access::Remove),
            // Node's `rm` removes a folder only on request.
            FileApi::RemoveTree if self.dialect.keys_are_members && call.arguments.len() == 1 => {
                self.access(path, Access::Remove)
            }
            FileApi::RemoveTree => self.access(path, Access::RemoveTree),
            FileApi::Database => self.effect(Effect::Database(path.to_owned())),
            _ => return self.listing(api, path, call),
        }
        Atom::Data.into()
    }

    fn check_option_keys(&mut self, options: &Value, keys: &str) {
        for option in options.atoms() {
            let is_plain = match option {
                Atom::Collection(site) => self.has_only_keys(site, keys),
                other => *other != Atom::Data,
            };
            self.trusts_data |= matches!(option, Atom::Collection(_));
            if !is_plain {
                self.unproved();
            }
        }
    }

    /// A name in a folder, or the object that Node gives for it on request.
    fn folder_entry(&mut self, call: &Call) -> Value {
        let name = Value::from(Atom::text(ANY_NAME));
        let is_plain = |option: &Atom| match option {
            Atom::Collection(site) => self.has_only_keys(site, "encoding recursive"),
            _ => true,
        };
        if call.rest().has(&Atom::Data) {
            return self.unproved();
        }
        if call.rest().atoms().all(is_plain) {
            return name;
        }
        let site = (call.site.0, 3);
        let entry = self.table(site);
        self.put(site, Some("name"), &name);
        for test in ["isFile", "isDirectory", "isSymbolicLink"] {
            self.put(
                site,
                Some(test),
                &Atom::Library(Item::new(test, Api::Test)).into(),
            );
        }
        entry
    }

    pub fn has_only_keys(&self, site: &Site, keys: &str) -> bool {
        (self.collections.get(site)).is_some_and(|it| {
            !it.escaped && it.keys.texts().iter().all(|key| value::listed(keys, key))
        })
    }

    fn listing(&mut self, api: FileApi, folder: &str, call: &Call) -> Value {
        let text = |text: &str| Value::from(Atom::text(text));
        let patterns = || call.at(1).texts().into_iter();
        let found: Vec<String> = match api {
            FileApi::Glob => vec![pattern(folder)],
            FileApi::GlobIn => patterns()
                .map(|it| with_hidden(folder, &pattern(&it)))
                .collect(),
            FileApi::GlobBeneath => patterns()
                .map(|it| with_hidden(folder, &format!("{DEEP}/{}", pattern(&it))))
                .collect(),
            _ => vec![joined(folder, ANY_NAME)],
        };
        let is_glob = matches!(api, FileApi::Glob | FileApi::GlobIn | FileApi::GlobBeneath);
        for seen in &found {
            let seen = if is_glob { seen } else { folder };
            self.access(seen, Access::Look);
        }
        let site = call.site;
        let found = match api {
            FileApi::Names => self.folder_entry(call),
            FileApi::Walk => {
                let [folders, files] =
                    [3, 4].map(|part| self.list((site.0, part), vec![(Slot::Any, text(ANY_NAME))]));
                // The walk goes on into whatever the program leaves in the list of folders.
                if self.elements(&folders) != text(ANY_NAME) {
                    self.unproved();
                }
                let top = text(&joined(folder, &DEEP.to_string()));
                return self.list_of_tuples(site, [top, folders, files]);
            }
            _ => found.iter().map(|path| text(path)).collect(),
        };
        self.list(site, vec![(Slot::Any, found)])
    }
}

fn pattern(text: &str) -> String {
    let component = |name| match name {
        "**" => DEEP.to_string(),
        _ => value::glob(name),
    };
    text.split('/').map(component).collect::<Vec<_>>().join("/")
}

/// The `pattern` in `folder`, for a matcher whose wildcards take in hidden names as a walk does.
fn with_hidden(folder: &str, pattern: &str) -> String {
    let mut names: Vec<&str> = pattern.split('/').collect();
    let deep = DEEP.to_string();
    if let Some(first) = names.iter().position(|name| value::is_glob(name)) {
        names.insert(first, &deep);
    }
    joined(folder, &names.join("/"))
}
