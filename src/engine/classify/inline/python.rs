//! The Python that only computes, prints and reads.
//!
//! Every attribute must be on a list, since one harmless module leads to `os` in a few steps.

use tree_sitter::Node;

use super::{Effect, Program, allowed, call_arguments, is_field};
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::{self, listed};

const PURE_MODULES: &str = "json re math cmath statistics decimal fractions random secrets string textwrap collections itertools functools datetime time calendar zoneinfo base64 binascii \
    hashlib uuid csv pprint struct unicodedata difflib heapq bisect typing html ast tomllib urllib.parse platform ipaddress shlex copy io operator importlib.metadata";

/// Modules that can do harm, with the members that cannot.
const GUARDED_MODULES: &str = "os sys yaml glob pathlib";
const MEMBERS: &str = "sys.stdin sys.stdout sys.stderr sys.argv sys.exit sys.version sys.version_info sys.executable sys.platform sys.prefix sys.base_prefix sys.path sys.maxsize sys.getsizeof \
    os.getcwd os.sep os.linesep os.name os.cpu_count os.getpid os.urandom os.path yaml.safe_load yaml.safe_load_all yaml.safe_dump yaml.dump yaml.YAMLError yaml.__version__";

const DANGEROUS_BUILTINS: &str = "eval exec compile getattr setattr delattr globals locals vars breakpoint help license memoryview super object";

const ATTRIBUTES: &str = "__name__ __version__ __file__ __doc__ version load loads dump dumps JSONDecodeError get items keys values append extend insert pop remove sort reverse index count \
    add discard update setdefault clear union intersection difference issubset most_common elements total popleft appendleft split rsplit splitlines strip lstrip rstrip join lower upper \
    title capitalize casefold startswith endswith find rfind partition rpartition removeprefix removesuffix ljust rjust center zfill encode decode is* hex fromhex to_bytes from_bytes \
    bit_length read readline readlines write flush close buffer compile search match fullmatch findall finditer sub subn escape group groups groupdict start end span I M S X IGNORECASE \
    MULTILINE DOTALL VERBOSE Counter defaultdict OrderedDict deque chain from_iterable product permutations combinations groupby accumulate zip_longest reduce sqrt floor ceil log log2 \
    log10 exp pow sin cos tan pi e inf gcd lcm factorial comb prod hypot mean median mode stdev pstdev variance quantiles Decimal Fraction random randint choice choices sample shuffle \
    seed uniform token_hex token_urlsafe datetime date time timedelta timezone utc UTC now utcnow today fromtimestamp utcfromtimestamp fromisoformat strftime strptime timestamp \
    astimezone total_seconds days seconds year month day hour minute second weekday perf_counter sleep ZoneInfo b64encode b64decode urlsafe_b64encode urlsafe_b64decode hexlify \
    unhexlify md5 sha1 sha256 sha512 hexdigest digest uuid4 uuid5 UUID reader writer DictReader fieldnames writerow writerows pprint pformat pack unpack calcsize dedent indent fill wrap \
    shorten normalize name unified_diff parse literal_eval unescape quote unquote quote_plus urlparse urlencode parse_qs scheme netloc hostname query python_version machine \
    ascii_letters ascii_lowercase digits major minor micro exists basename dirname splitext abspath relpath getsize parent stem suffix parts resolve absolute cwd lineno msg \
    bytes int real imag StringIO BytesIO getvalue itemgetter with_suffix with_name as_posix expandtabs swapcase translate maketrans fromkeys popitem isoweekday \
    cycle islice starmap takewhile dropwhile pairwise nlargest nsmallest heappush heappop SequenceMatcher ratio get_close_matches blake2b sha384 sha224 metadata";

const STARTERS: &str = "system popen run call Popen check_call check_output getoutput";

pub fn effect<'p>(program: &Program<'p>, node: Node<'p>) -> Effect {
    match node.kind() {
        "import_statement" | "import_from_statement" => import(program, node),
        "identifier" => name(program, node),
        "attribute" => attribute(program, node),
        // A coding line changes what the bytes mean.
        "comment" => {
            allowed(!program.text(node).contains("coding") || program.text(node).contains("utf-8"))
        }
        "exec_statement" | "class_definition" | "class_pattern" | "decorator"
        | "wildcard_import" => Effect::Unproved,
        _ => Effect::None,
    }
}

fn import(program: &Program<'_>, node: Node<'_>) -> Effect {
    let from = program.field(node, "module_name");
    let mut effect = Effect::None;
    for item in node.children_by_field_name("name", &mut node.walk()) {
        let is_aliased = item.kind() == "aliased_import";
        let name = if is_aliased {
            program.field(item, "name")
        } else {
            program.text(item)
        };
        let is_safe = match from {
            "" => {
                listed(PURE_MODULES, name)
                    || (listed(GUARDED_MODULES, name) || name == "os.path") && !is_aliased
            }
            "pathlib" => name == "Path" && !is_aliased,
            _ => listed(PURE_MODULES, from) && listed(ATTRIBUTES, name),
        };
        // Any other module may be imported to see that it loads, and printed, but not used.
        let bound = if is_aliased {
            program.field(item, "alias")
        } else if from.is_empty() {
            name.split('.').next().unwrap_or_default()
        } else {
            name
        };
        let mut uses = program.nodes.iter().filter(|other| {
            other.kind() == "identifier" && program.text(**other) == bound && !is_imported(**other)
        });
        if !is_safe {
            if !from.is_empty() && (name.starts_with("environ") || is_secret_variable(name)) {
                return Effect::Secret;
            }
            if !uses.all(|usage| is_only_shown(program, *usage))
                || [from, name].iter().any(|module| {
                    listed(
                        "*__main__* antigravity *deploy* *release* *publish* setup",
                        module,
                    )
                })
            {
                return Effect::Unproved;
            }
            effect = Effect::Import;
        }
    }
    effect
}

fn is_imported(node: Node<'_>) -> bool {
    std::iter::successors(node.parent(), Node::parent)
        .take(3)
        .any(|above| above.kind().starts_with("import_"))
}

fn is_only_shown(program: &Program<'_>, node: Node<'_>) -> bool {
    let Some(parent) = node.parent() else {
        return false;
    };
    let is_printed = parent.kind() == "argument_list"
        && parent
            .parent()
            .is_some_and(|call| program.field(call, "function") == "print");
    is_printed
        || (parent.kind() == "attribute"
            && listed(
                "__version__ __file__ __name__ __doc__",
                program.field(parent, "attribute"),
            ))
}

/// Whether the list at `node` is only shown, measured or indexed for a value.
fn is_left_unchanged(program: &Program<'_>, node: Node<'_>) -> bool {
    let Some((parent, above)) = node
        .parent()
        .and_then(|parent| Some((parent, parent.parent()?)))
    else {
        return false;
    };
    match parent.kind() {
        "argument_list" => {
            let function = program.field(above, "function");
            listed("print len", function)
                || (function.starts_with(['"', '\'']) && function.ends_with(".join"))
        }
        "subscript" => {
            is_field(parent, "right")
                || listed(
                    "argument_list keyword_argument interpolation attribute binary_operator comparison_operator",
                    above.kind(),
                )
        }
        _ => false,
    }
}

fn name<'p>(program: &Program<'p>, node: Node<'p>) -> Effect {
    let text = program.text(node);
    let parent_kind = node.parent().map_or("", |parent| parent.kind());
    if is_field(node, "attribute")
        || is_imported(node)
        || (parent_kind == "keyword_argument" && is_field(node, "name"))
    {
        // Python folds look-alike letters into plain ones.
        return allowed(text.is_ascii());
    }
    match text {
        "open" => open(program, node),
        "Path" => allowed(
            call_arguments(node).is_some()
                || node
                    .parent()
                    .is_some_and(|parent| program.text(parent) == "Path.cwd"),
        ),
        // The type of a stream or a path opens any file.
        "type" => allowed(
            call_arguments(node).is_some_and(|arguments| arguments.len() == 1)
                && node.parent().is_some_and(|call| {
                    is_only_shown(program, call)
                        || call.parent().is_some_and(|parent| {
                            listed("interpolation comparison_operator", parent.kind())
                        })
                }),
        ),
        // What is only shown must not reach a function of the program's own.
        "print" | "len" => allowed(listed("call keyword_argument argument_list", parent_kind)),
        _ if listed(GUARDED_MODULES, text) => allowed(is_field(node, "object")),
        _ => allowed(
            text.is_ascii()
                && !listed(DANGEROUS_BUILTINS, text)
                && (!text.starts_with("__") || text == "__name__"),
        ),
    }
}

fn open<'p>(program: &Program<'p>, node: Node<'p>) -> Effect {
    let Some((path, rest)) = call_arguments(node).and_then(|arguments| {
        Some((
            constant(program, *arguments.first()?, 0)?,
            arguments.get(1..)?.to_vec(),
        ))
    }) else {
        return Effect::Unproved;
    };
    let only_reads = |argument: &Node<'_>| match argument.kind() {
        "keyword_argument" if program.field(*argument, "name") != "mode" => {
            listed("encoding errors newline", program.field(*argument, "name"))
        }
        _ => {
            listed(
                "r rb rt",
                program
                    .text(*argument)
                    .trim_start_matches("mode=")
                    .trim_matches(['"', '\'']),
            ) && program.text(*argument).ends_with(['"', '\''])
        }
    };
    Effect::Path(
        path,
        if rest.iter().all(only_reads) {
            Access::Read
        } else {
            Access::Write
        },
    )
}

fn attribute<'p>(program: &Program<'p>, node: Node<'p>) -> Effect {
    let (object, member) = (
        program.field(node, "object"),
        program.field(node, "attribute"),
    );
    let arguments = call_arguments(node);
    let first = || constant(program, *arguments.as_ref()?.first()?, 0);
    let receiver = || constant(program, node.child_by_field_name("object")?, 0);
    let path = |path: Option<String>, access| {
        path.map_or(Effect::Unproved, |path| Effect::Path(path, access))
    };
    let variable = |name: Option<String>| {
        if name.is_some_and(|name| !is_secret_variable(&name)) {
            Effect::None
        } else {
            Effect::Secret
        }
    };
    match (object, member) {
        ("os" | "subprocess", _) if listed(STARTERS, member) => {
            Effect::Command(program.literals(node.parent().unwrap_or(node), "string_content"))
        }
        ("shutil", "rmtree") => path(first(), Access::RemoveTree),
        ("os", "remove" | "unlink") => path(first(), Access::Remove),
        ("os", "listdir") => path(
            if arguments.as_ref().is_some_and(Vec::is_empty) {
                Some(".".into())
            } else {
                first()
            },
            Access::Look,
        ),
        ("glob", "glob") => path(first().map(|pattern| value::glob(&pattern)), Access::Look),
        ("os", "getenv") | ("os.environ", "get") => variable(first()),
        ("os", "environ") => {
            match node.parent() {
                Some(parent) if program.text(parent) == "os.environ.get" => Effect::None,
                parent => variable(parent.and_then(|parent| {
                    constant(program, parent.child_by_field_name("subscript")?, 0)
                })),
            }
        }
        ("pathlib", "Path") => allowed(arguments.is_some()),
        // Changing these would change what a later import or `open` means.
        ("sys", "path" | "argv") => allowed(is_left_unchanged(program, node)),
        _ if listed(GUARDED_MODULES, object) => {
            allowed(listed(MEMBERS, &format!("{object}.{member}")))
        }
        (_, "glob" | "rglob") => path(
            node.parent().and_then(|call| walked(program, call)),
            Access::Look,
        ),
        (_, "read_text" | "read_bytes") => path(receiver(), Access::Read),
        (_, "write_text" | "write_bytes") => path(receiver(), Access::Write),
        // A path's `replace` renames a file, and takes one argument where a string's takes two.
        (_, "replace") => allowed(arguments.is_some_and(|arguments| {
            arguments.len() > 1
                && arguments
                    .iter()
                    .all(|argument| !argument.kind().ends_with("splat"))
        })),
        (_, "copy") => allowed(arguments.is_some_and(|arguments| arguments.is_empty())),
        // A format string can reach attributes too.
        (_, "format") => allowed(receiver().is_some_and(|format| {
            format.split('{').skip(1).all(|field| {
                !field
                    .split([':', '}'])
                    .next()
                    .unwrap_or_default()
                    .contains('.')
            })
        })),
        _ => allowed(listed(ATTRIBUTES, member)),
    }
}

/// The files that a call such as `Path('src').rglob('*.rs')` yields, as a pattern.
fn walked<'p>(program: &Program<'p>, call: Node<'p>) -> Option<String> {
    let method = call.child_by_field_name("function")?;
    let arguments = call_arguments(method)?;
    let literal = |node: Node<'p>| constant(program, node, 1);
    let folder = literal(method.child_by_field_name("object")?)?;
    let pattern = literal(*arguments.first()?)?;
    let name = pattern.trim_start_matches("**/");
    let is_plain = listed("glob rglob", program.field(method, "attribute"))
        && name.starts_with("*.")
        && !name.contains('/')
        && !folder.is_empty();
    is_plain.then(|| value::join(&folder, &format!("{}/{}", value::DEEP, value::glob(name))))
}

/// The string that `node` is sure to be, or to be the path of.
fn constant<'p>(program: &Program<'p>, node: Node<'p>, depth: usize) -> Option<String> {
    let text = program.text(node);
    match node.kind() {
        _ if depth > 4 => None,
        "string" if text.starts_with(['"', '\'']) && !text.contains('\\') => {
            Some(program.literals(node, "string_content"))
        }
        "identifier" => {
            let bound = |kind| program.only_value(text, kind, ["left", "right"]);
            match bound("for_statement").or_else(|| bound("for_in_clause")) {
                Some(files) if depth == 0 => walked(program, files),
                _ => constant(program, bound("assignment")?, depth + 1),
            }
        }
        "parenthesized_expression" => constant(program, node.named_child(0)?, depth + 1),
        "binary_operator" if program.field(node, "operator") == "/" => {
            let side = |name| constant(program, node.child_by_field_name(name)?, depth + 1);
            let folder = side("left").filter(|folder| !folder.is_empty())?;
            Some(value::join(&folder, &side("right")?))
        }
        "subscript" if program.field(node, "value") == "sys.argv" => program
            .arguments
            .get(
                program
                    .field(node, "subscript")
                    .parse::<usize>()
                    .ok()?
                    .checked_sub(1)?,
            )
            .cloned(),
        "call" if listed("Path pathlib.Path", program.field(node, "function")) => {
            match call_arguments(node.child_by_field_name("function")?)?.as_slice() {
                [path] => constant(program, *path, depth + 1),
                _ => None,
            }
        }
        _ => None,
    }
}
