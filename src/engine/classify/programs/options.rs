//! Flags that no row lists, judged by what their names say and where their values land.

use super::Run;
use super::naming::Name;
use super::tasks::named_like_more;
use crate::engine::class::Class;
use crate::engine::classify::judge::Judge;
use crate::engine::classify::paths::Access;
use crate::engine::classify::shell::State;
use crate::engine::classify::table::Role;
use crate::engine::classify::value::{self, listed};

/// Alone, or before one of the `PLACES`, these name where something is written.
const OUTPUTS: &str =
    "o out output outfile outdir dest destination save export write dump emit prefix logfile html";
/// These do so only before one of the `PLACES`: `--log-file`, but not `--log-group`.
const PRODUCTS: &str = "log report reports result results artifact artifacts coverage junit build install target dist pid cursor";
const PLACES: &str = "file filename dir directory folder path to";

const RUNNING: &str = "exec execute command cmd shell run script hook success failure before after pre post wrapper runner launcher";
const SENDING: &str = "push publish upload deploy";
const REVEALING: &str = "reveal decrypt unmask unredacted";
const REGISTRIES: &str = "--registry --index-url --extra-index-url --default-index --find-links";

impl Judge<'_> {
    /// Judges the flags that a tool's row leaves out, unless it asks whatever they are.
    pub(super) fn unlisted_options(&mut self, run: &mut Run<'_>) {
        let args = run.args;
        if !args.is_tool() || args.asks() {
            return;
        }
        self.options(&args.strays, args.builds(), run.state);
        if !args.builds() {
            return;
        }
        for flag in &args.unlisted {
            match flag.split('=').next().unwrap_or_default() {
                "--global" => self.find(Class::WRITE_OUT_OF_SCOPE, "works outside the project"),
                flag if listed(REGISTRIES, flag) => {
                    self.find(Class::DEPS_ADD, "takes packages from another registry")
                }
                _ => {}
            }
        }
        let rewrites = |flag: &String| listed("--write --fix --in-place --inplace", flag);
        if args.unlisted.iter().any(rewrites) {
            let paths = args.operands.iter().enumerate();
            for (_, path) in paths.filter(|(at, _)| args.role(*at) == Role::Path(Access::Use)) {
                self.possible_output(&run.state.cwd, path);
            }
        }
        // What follows `--` goes to the task or the test.
        let passed_on = args.dashes.filter(|at| !args.role(*at).takes_the_rest());
        if let Some(at) = passed_on {
            self.options(args.operands_from(at), true, run.state);
        }
    }

    /// Judges the arguments of one of the project's own programs.
    pub(super) fn script_arguments(&mut self, arguments: &[String], state: &State) {
        self.options(arguments, true, state);
        for argument in arguments.iter().filter(|word| !word.starts_with('-')) {
            let path = argument
                .split_once('=')
                .map_or(&**argument, |(_, path)| path);
            self.loose(&state.cwd, path);
            self.database_argument(argument);
        }
    }

    /// Judges each flag among `words`. Only a program that `acts` can be told to do more than write a file.
    fn options(&mut self, words: &[String], acts: bool, state: &State) {
        let acts = acts && !words.iter().any(|word| word == "--dry-run");
        for (at, word) in words.iter().enumerate() {
            if !word.starts_with('-') || !self.spend(0) {
                continue;
            }
            let joined = word.split_at_checked(2);
            let attached = joined
                .filter(|(_, path)| path.starts_with(['/', '.']))
                .or_else(|| word.split_once('='));
            let next = words.get(at + 1).filter(|next| !next.starts_with('-'));
            let (flag, given) = attached.unwrap_or((word, next.map_or("", String::as_str)));
            let name = Name::new(flag);
            self.option_value(&name, given, acts, &state.cwd);
            if acts && given.contains(' ') && name.has(RUNNING) {
                self.plain_acts(flag, &value::unglobbed(given), state);
            }
            let is_off = listed("false never no none 0", given);
            if let Some(class) = meaning(&name, acts).filter(|_| !is_off) {
                self.find(class, named_like_more(flag));
            }
        }
    }

    fn option_value(&mut self, name: &Name, given: &str, acts: bool, cwd: &str) {
        if given.contains("://") {
            return if acts {
                self.database_argument(given)
            };
        }
        let writes =
            name.ends(OUTPUTS) || name.ends(PLACES) && (name.has(OUTPUTS) || name.has(PRODUCTS));
        // Values such as `type=local,dest=PATH` and `html:PATH` hold a path.
        for path in given.split(['=', ',', ':']) {
            // What only reads a service may be given names such as `/var/log/app`.
            let is_a_name = !acts && path.starts_with('/') && !path.contains("/.");
            if writes && !(is_a_name && name.ends("prefix")) {
                self.possible_output(cwd, path);
            } else if !is_a_name {
                self.loose(cwd, path);
            }
        }
    }

    /// Judges writing to a word that may as well be a format or a name.
    fn possible_output(&mut self, cwd: &str, path: &str) {
        if path.contains(['/', '.']) && !path.contains([' ', '\n']) && !value::is_unknown(path) {
            self.access(cwd, path, Access::Write);
        }
    }
}

/// The class that a flag of this name adds.
fn meaning(name: &Name, acts: bool) -> Option<Class> {
    let words: Vec<&str> = name.0.iter().map(String::as_str).collect();
    let shows = name.starts("show print dump include with");
    if name.starts(REVEALING)
        || shows && name.ends("secret secrets password* sensitive credentials token")
    {
        return Some(Class::CREDENTIAL);
    }
    match words.as_slice() {
        _ if !acts => None,
        [verb]
        | ["auto" | "and" | "do" | "force", verb]
        | [
            verb,
            "to" | "image" | "images" | "tags" | "results" | "artifacts",
            ..,
        ] if listed(SENDING, verb) => Some(Class::RELEASE_PUBLISH),
        ["destroy" | "nuke" | "wipe", ..]
        | ["drop"]
        | ["delete" | "drop" | "purge" | "truncate", "all"] => Some(Class::DATA_DELETE),
        _ if name.starts("drop reset truncate purge flush delete") && name.drops_data() => {
            Some(Class::DATA_DELETE)
        }
        _ => None,
    }
}
