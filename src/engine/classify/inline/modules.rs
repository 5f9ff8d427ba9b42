//! Imports. A listed module is used by its row, one of the project's is trusted as its scripts are,
//! and any other may be loaded and described but not used.

use super::Effect;
use super::calls::Call;
use super::flow::Flow;
use super::library::{BUILT_IN, FOREIGN, Item, OWN, RESERVED, SETTINGS};
use super::values::{Atom, Value};
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, listed};

/// Names of what holds secrets.
const PRIVATE: &str = "*config *conf *settings *secret* *credential* *password *api_key *apikey get_token gettoken env *_env *environ*";

/// Words in the names of the project's code that a person should see being used: the modules that it
/// imports, and what hands on a command, changes stored data or reaches out.
const RISKY: &str = "os sys subprocess shutil socket builtins importlib fs process child require module eval exec execute system popen spawn \
    shell sh call command query sql drop delete destroy remove rm rmtree unlink truncate purge wipe erase flush reset clear kill terminate \
    commit migrate downgrade rollback send post put upload push publish deploy release charge refund pay transfer revoke rotate";

impl Flow<'_> {
    pub fn import(&mut self, module: &str, member: Option<&str>) -> Value {
        let (library, is_node) = (self.dialect.library, self.dialect.keys_are_members);
        let name = module.strip_prefix("node:").unwrap_or(module);
        let is_listed = library.has(name);
        if is_listed {
            self.effect(Effect::Standard(name.to_owned()));
        } else if is_node && name.ends_with(".json") && !name.contains(':') {
            self.effect(Effect::Path(
                value::join(self.setting.folder, name),
                Access::Read,
            ));
            return Atom::Data.into();
        } else {
            self.effect(Effect::Load(name.to_owned()));
        }
        let loaded = if is_listed && member.is_none_or(|it| library.member(name, it).is_some()) {
            let callable = library.member(BUILT_IN, name).filter(|_| is_node);
            callable.unwrap_or(Item::module(name))
        } else if value::file_name(name)
            .split('.')
            .chain(member)
            .any(is_private)
        {
            return handle(SETTINGS);
        } else if !is_listed && (self.setting.is_own)(name) {
            Item::module(OWN)
        } else {
            return handle(FOREIGN);
        };
        let loaded = Atom::Library(loaded).into();
        match member {
            Some(member) => self.member(&loaded, member),
            None => loaded,
        }
    }

    /// A member of the project's code, or of what that gave.
    pub fn own_member(&mut self, name: &str) -> Value {
        let is_special = name.starts_with("__") || name.trim_start_matches('_').is_empty();
        let is_reserved = self
            .dialect
            .library
            .member(RESERVED, name.trim_start_matches('_'));
        if is_private(name) {
            handle(SETTINGS)
        } else if is_special
            || is_reserved.is_some()
            || snake_case(name).split('_').any(|word| listed(RISKY, word))
        {
            self.unproved()
        } else {
            handle(OWN)
        }
    }

    /// Its strings are judged as a script's arguments are.
    pub fn own_call(&mut self, call: &Call) -> Value {
        let given = call.all();
        for atom in self.reachable(&given) {
            if let Atom::Text(text) = atom {
                self.effect(Effect::Argument(text.to_string()));
            }
        }
        self.escape(&given);
        handle(OWN)
    }
}

fn handle(row: &str) -> Value {
    Atom::Library(Item::module(row)).into()
}

/// A name in lower case, such as `token`, is as often a parser's.
fn is_private(name: &str) -> bool {
    listed(PRIVATE, &name.to_lowercase())
        || (is_secret_variable(name) && !name.contains(char::is_lowercase))
}

fn snake_case(name: &str) -> String {
    let mut spaced = String::new();
    for letter in name.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push('_');
        }
        spaced.push(letter);
    }
    spaced.to_lowercase()
}
