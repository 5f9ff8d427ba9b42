//! Works out the strings and paths that a program builds. What cannot be told is [`value::ANY`].

use super::calls::Call;
use super::flow::Flow;
use super::library::{Api, TextApi};
use super::tree::Slot;
use super::values::{Atom, MAX_TEXTS, Site, Value};
use crate::engine::classify::paths::normalise;
use crate::engine::classify::value::{self, DEEP, TOKEN};

/// Any name in a folder. It is spelled as a walk, since a plain wildcard leaves out hidden names.
pub const ANY_NAME: &str = "\u{FDD7}/\u{FDD4}";

/// A site whose strings grow more often than this is in a loop that builds text.
const MAX_GROWTHS: u8 = 6;
/// No path is longer.
const MAX_LENGTH: usize = 4096;

impl Flow<'_> {
    pub fn text_call(&mut self, api: TextApi, call: &Call) -> Value {
        let operands: Vec<&Value> = call.arguments.iter().map(|(_, value)| value).collect();
        let all = call.all();
        let is_plain = |atom: &Atom| matches!(atom, Atom::Text(_) | Atom::Inert);
        let is_arithmetic = matches!(api, TextApi::Add | TextApi::Divide);
        if api == TextApi::Add && all.atoms().all(|atom| self.followed(atom).is_some()) {
            // The left list stands for the sum too, since `+=` changes it.
            let added = self.elements(&call.at(1));
            self.add_to(&call.at(0), &added);
            return call.at(0);
        }
        if api == TextApi::Split {
            return self.split(call).unwrap_or_else(|| self.escape(&all));
        }
        if !call.fits(usize::MAX, "") || (is_arithmetic && !all.atoms().all(is_plain)) {
            return self.escape(&all);
        }
        self.show(&all);
        let made = match api {
            TextApi::Add | TextApi::Divide | TextApi::Concat => self.fold(api, &operands),
            TextApi::Path | TextApi::Join | TextApi::NodeJoin | TextApi::Absolute => {
                let whole = self.fold(api, &operands);
                self.change(api, &whole)
            }
            TextApi::WithName | TextApi::WithSuffix if operands.len() == 2 => {
                self.fold(api, &operands)
            }
            TextApi::Same if operands.len() == 1 => self.fold(TextApi::Concat, &operands),
            TextApi::Temporary => Atom::text(self.setting.temporary).into(),
            TextApi::Home => self.change(TextApi::ExpandUser, &Atom::text("~").into()),
            _ if operands.len() == 1 => self.change(api, &all),
            _ => Atom::text(&value::any()).into(),
        };
        self.bounded(call.site, &made)
    }

    /// The words of strings that are known.
    fn split(&mut self, call: &Call) -> Option<Value> {
        let texts = call.at(0).texts();
        let is_plain = |text: &str| {
            text.chars()
                .all(|c| c.is_ascii_graphic() || c == ' ' || c == '\n')
        };
        (call.arguments.len() == 1 && texts.iter().all(|text| is_plain(text))).then_some(())?;
        let words = texts.iter().flat_map(|text| text.split_whitespace());
        let words = words
            .map(|word| (Slot::Any, Atom::text(word).into()))
            .collect();
        Some(self.list(call.site, words))
    }

    pub fn text_property(&mut self, api: Api, of: &Atom) -> Value {
        match api {
            Api::Text(api) => self.change(api, &of.clone().into()),
            _ => self.unproved(),
        }
    }

    /// Combines the operands from the left, in every way that they may be.
    fn fold(&self, api: TextApi, operands: &[&Value]) -> Value {
        let spelled = |atom: &Atom| match atom {
            Atom::Text(text) => Some(text.to_string()),
            // Anywhere else it is an error.
            Atom::Inert => (api == TextApi::Concat).then(|| TOKEN.into()),
            _ => Some(value::any()),
        };
        let combine = |left: &Atom, right: &Atom| match (left, right) {
            (Atom::Inert, Atom::Inert) => Some(Atom::Inert),
            _ => Some(Atom::text(&combined(
                api,
                &spelled(left)?,
                &spelled(right)?,
            ))),
        };
        let step = |so_far: Value, next: &&Value| {
            if so_far.atoms().count() * next.atoms().count() > 4 * MAX_TEXTS {
                return Value::from(Atom::text(&value::any())).or(&Atom::Inert.into());
            }
            let pairs = so_far
                .atoms()
                .flat_map(|left| next.atoms().map(move |right| (left, right)));
            pairs
                .filter_map(|(left, right)| combine(left, right))
                .map(Value::from)
                .collect()
        };
        match operands {
            [first, rest @ ..] if !rest.is_empty() => rest.iter().fold((*first).clone(), step),
            _ => operands.iter().fold(Atom::text("").into(), step),
        }
    }

    fn change(&self, api: TextApi, paths: &Value) -> Value {
        let setting = self.setting;
        let change = |path: &str| match api {
            TextApi::Path | TextApi::Divide => Some(tidied(path)),
            TextApi::NodeJoin => collapsed(path),
            TextApi::Absolute => {
                collapsed(&value::join(setting.cwd, path)).map(|path| normalise(&path))
            }
            TextApi::Real => (setting.resolve)(path),
            TextApi::ExpandUser => match path.strip_prefix('~') {
                Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                    Some(format!("{}{rest}", setting.home?))
                }
                Some(_) => None,
                None => Some(path.to_owned()),
            },
            TextApi::Parent | TextApi::Dirname | TextApi::Name | TextApi::Stem => part(api, path),
            _ => Some(path.to_owned()),
        };
        let known = |path: &str| change(path).filter(|_| !value::is_unknown(path));
        (paths.texts().iter())
            .map(|path| Value::from(Atom::text(&known(path).unwrap_or_else(value::any))))
            .collect()
    }

    fn bounded(&mut self, site: Site, made: &Value) -> Value {
        let (all, growths) = self.strings.entry(site).or_default();
        *growths = growths.saturating_add(all.absorb(made).into());
        if *growths > MAX_GROWTHS {
            all.absorb(&Atom::text(&value::any()).into());
        }
        all.clone()
    }
}

fn combined(api: TextApi, left: &str, right: &str) -> String {
    if value::is_unknown(left) || value::is_unknown(right) || left.len() + right.len() > MAX_LENGTH
    {
        return value::any();
    }
    let sibling = |name: String| Some(tidied(&joined(&part(TextApi::Parent, left)?, &name)));
    let whole = match api {
        TextApi::Add | TextApi::Concat => concatenated(left, right),
        TextApi::NodeJoin if left.is_empty() || right.is_empty() => concatenated(left, right),
        TextApi::NodeJoin => Some(folded(format!("{left}/{right}"))),
        TextApi::Divide => Some(tidied(&joined(left, right))),
        TextApi::WithName => sibling(right.to_owned()),
        TextApi::WithSuffix => part(TextApi::Stem, left).and_then(|stem| sibling(stem + right)),
        _ => Some(joined(left, right)),
    };
    whole.unwrap_or_else(value::any)
}

/// A walk stands for whole components, so nothing else may share one with it.
fn concatenated(left: &str, right: &str) -> Option<String> {
    let parted =
        left.is_empty() || right.is_empty() || left.ends_with('/') || right.starts_with('/');
    // What is taken for a string may be an object, whose text has fewer folders to climb.
    let climbs = !left.is_empty() && right.split('/').any(|name| name == "..");
    (!climbs && (parted || !(left.ends_with(DEEP) || right.starts_with(DEEP))))
        .then(|| folded(format!("{left}{right}")))
}

/// Joins as Python does.
pub fn joined(folder: &str, path: &str) -> String {
    if folder.is_empty() {
        path.to_owned()
    } else {
        folded(value::join(folder, path))
    }
}

/// Makes one walk of a walk beneath another, so that a recursive function comes to an end.
fn folded(path: String) -> String {
    let walk = DEEP.to_string();
    path.replace(&format!("{ANY_NAME}/{DEEP}"), &walk)
        .replace(&format!("{DEEP}/{DEEP}"), &walk)
}

/// A path as `pathlib` writes it.
fn tidied(path: &str) -> String {
    let names: Vec<&str> = path
        .split('/')
        .filter(|name| !["", "."].contains(name))
        .collect();
    match (path.starts_with('/'), names.join("/")) {
        (true, rest) => format!("/{rest}"),
        (false, rest) if rest.is_empty() => ".".into(),
        (false, rest) => rest,
    }
}

/// A path as Node writes it, with `..` resolved by the text alone.
fn collapsed(path: &str) -> Option<String> {
    let tidy = tidied(path);
    let mut names: Vec<&str> = Vec::new();
    for name in tidy.split('/') {
        match (name, names.last()) {
            ("..", Some(last)) if last.contains(DEEP) => return None,
            ("..", Some(&"")) => {}
            ("..", Some(last)) if *last != ".." => _ = names.pop(),
            _ => names.push(name),
        }
    }
    let top = if path.starts_with('/') { "/" } else { "" };
    let end = if path.ends_with('/') { "/" } else { "" };
    Some(tidied(&format!("{top}{}", names.join("/"))) + end)
}

/// The folder, the name or the stem of a path, where every library agrees on it.
fn part(api: TextApi, path: &str) -> Option<String> {
    let name = value::file_name(path);
    if path.ends_with(['/', '.', DEEP]) || path.is_empty() || path.contains("//") {
        return None;
    }
    let name = match api {
        TextApi::Dirname if !path.contains('/') => return Some(String::new()),
        // A name from a listing is spelled with a folder, but has none.
        TextApi::Dirname if path.starts_with(DEEP) => return None,
        TextApi::Parent | TextApi::Dirname => return Some(value::parent(path).to_owned()),
        TextApi::Name => name,
        _ => match name.rsplit_once('.') {
            Some((stem, ending)) if !stem.is_empty() && value::is_exact(ending) => stem,
            _ if value::is_exact(name) => name,
            _ => return None,
        },
    };
    Some(if value::is_glob(name) {
        format!("{DEEP}/{name}")
    } else {
        name.to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_is_a_walk_and_a_wildcard() {
        assert_eq!(ANY_NAME, format!("{DEEP}/{}", value::STAR));
    }

    #[test]
    fn paths_are_written_as_the_libraries_write_them() {
        assert_eq!(tidied("./a//b/../c/"), "a/b/../c");
        for (path, written) in [
            ("a/../../b/", "../b/"),
            ("/../a", "/a"),
            ("a/..", "."),
            ("", "."),
        ] {
            assert_eq!(collapsed(path).unwrap(), written);
        }
        assert_eq!(
            combined(TextApi::WithSuffix, "a/b.tar.gz", ".x"),
            "a/b.tar.x"
        );
        assert_eq!(
            combined(TextApi::WithSuffix, ".env", ".local"),
            ".env.local"
        );
        assert_eq!(combined(TextApi::Join, "a", "/b"), "/b");
    }
}
