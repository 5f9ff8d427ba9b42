//! The JavaScript that only computes, prints and reads.
//!
//! Any property of data may be read, but only listed methods are called, and `fs`, `process` and
//! `require` are never passed around.

use tree_sitter::Node;

use super::{Effect, Program, allowed, call_arguments, is_field};
use crate::engine::classify::names::is_secret_variable;
use crate::engine::classify::paths::Access;
use crate::engine::classify::value::listed;

const GLOBALS: &str = "console JSON Math Object Array String Number Boolean BigInt Date RegExp Map Set Error Promise Buffer URL URLSearchParams Intl TextEncoder TextDecoder NaN Infinity \
    parseInt parseFloat isNaN isFinite encodeURIComponent decodeURIComponent encodeURI decodeURI atob btoa structuredClone path os crypto util";

/// Globals that reach outside, under `node -e` or in Bun. Declaring the name elsewhere does not excuse it.
const POWERS: &str = "eval Function global globalThis module exports fetch WebSocket EventSource Reflect Proxy WebAssembly Bun Deno arguments child_process cluster dgram dns http http2 https \
    inspector net repl tls v8 vm worker_threads sqlite wasi";

/// Properties that lead from any value to `Function`.
const ESCAPES: &str = "constructor prototype __*__ caller callee mainModule prepareStackTrace";

const METHODS: &str = "log error warn info table dir parse stringify keys values entries fromEntries isArray from of map filter reduce forEach find findIndex some every includes indexOf \
    lastIndexOf join slice splice concat sort reverse flat flatMap fill push pop shift unshift at split trim trimStart trimEnd replace replaceAll match matchAll test startsWith endsWith \
    padStart padEnd repeat substring substr charAt charCodeAt codePointAt fromCharCode localeCompare normalize to* get set has add now getTime getFullYear getMonth getDate floor ceil \
    round abs min max pow sqrt random isInteger hasOwnProperty resolve basename dirname extname relative platform arch cpus totalmem tmpdir randomUUID randomBytes createHash update digest \
    inspect format byteLength on";

/// Objects with unlisted members that do harm, or that are trusted with a computed property.
const NAMESPACES: &str = "Object console JSON os crypto util";

const PROCESS: &str = "process.version process.versions process.platform process.arch process.argv process.execPath process.pid process.cwd process.exit process.exitCode process.stdout.write \
    process.stderr.write process.stdin.on process.stdin.setEncoding process.memoryUsage";

pub fn effect<'p>(program: &Program<'p>, node: Node<'p>) -> Effect {
    let text = program.text(node);
    match node.kind() {
        "identifier" | "shorthand_property_identifier" => name(program, node),
        "property_identifier" | "shorthand_property_identifier_pattern" | "string_fragment" => {
            let shadows =
                node.kind() == "shorthand_property_identifier_pattern" && listed(NAMESPACES, text);
            allowed(!listed(ESCAPES, text) && !text.contains('\\') && !shadows)
        }
        "pair_pattern" => allowed(
            node.child_by_field_name("key")
                .is_some_and(|key| key.kind() == "property_identifier"),
        ),
        "member_expression" => member(program, node),
        "subscript_expression" => allowed(is_plain_subscript(program, node)),
        "call_expression" => allowed(node.child_by_field_name("function").is_some_and(
            |function| {
                listed(
                    "identifier member_expression parenthesized_expression",
                    function.kind(),
                )
            },
        )),
        "import" | "import_statement" | "export_statement" | "this" | "with_statement"
        | "class" | "class_declaration" | "meta_property" | "html_comment" => Effect::Unproved,
        _ => Effect::None,
    }
}

fn name<'p>(program: &Program<'p>, node: Node<'p>) -> Effect {
    let text = program.text(node);
    let declares = |other: &Node<'_>| {
        let binds = other.parent().is_some_and(|parent| {
            listed(
                "formal_parameters array_pattern object_pattern rest_pattern pair_pattern",
                parent.kind(),
            )
        });
        let heads_loop = is_field(*other, "left")
            && other
                .parent()
                .is_some_and(|parent| parent.kind() == "for_in_statement");
        program.text(*other) == text
            && (binds || heads_loop || is_field(*other, "name") || is_field(*other, "parameter"))
    };
    match text {
        "require" => require(program, node),
        "fs" => allowed(is_field(node, "object") || is_field(node, "name")),
        "process" => process(program, node),
        _ if listed(NAMESPACES, text) => allowed(
            uses_a_listed_member(program, node)
                || node.parent().is_some_and(|parent| {
                    program.field(parent, "value").starts_with("require(")
                        && listed("os crypto util", text)
                }),
        ),
        _ => allowed(
            !text.contains('\\')
                && !listed(POWERS, text)
                && (listed(GLOBALS, text) || program.nodes.iter().any(declares)),
        ),
    }
}

/// Whether `node` is there only to have a listed method called or passed on.
fn uses_a_listed_member(program: &Program<'_>, node: Node<'_>) -> bool {
    node.parent().is_some_and(|member| {
        let property = program.field(member, "property");
        let is_passed = member
            .parent()
            .is_some_and(|list| list.kind() == "arguments");
        property == "EOL"
            || (listed(METHODS, property) && (is_field(member, "function") || is_passed))
    })
}

fn require<'p>(program: &Program<'p>, node: Node<'p>) -> Effect {
    let Some(call) = node.parent() else {
        return Effect::Unproved;
    };
    if program.text(call) == "require.resolve" {
        return allowed(is_field(call, "function"));
    }
    let module = match call_arguments(node).as_deref() {
        Some([name]) => constant(program, *name, 0)
            .filter(|module| name.kind() == "string" || module.ends_with(".json")),
        _ => None,
    };
    let Some(module) = module else {
        return Effect::Unproved;
    };
    match module.trim_start_matches("node:") {
        "fs" => allowed(
            is_field(call, "object")
                || call
                    .parent()
                    .is_some_and(|parent| program.field(parent, "name") == "fs"),
        ),
        name @ ("os" | "crypto" | "util") => allowed(
            uses_a_listed_member(program, call)
                || call
                    .parent()
                    .is_some_and(|parent| program.field(parent, "name") == name),
        ),
        "path" | "url" => allowed(
            call.parent()
                .is_some_and(|parent| !program.field(parent, "name").starts_with('{')),
        ),
        file if file.ends_with(".json") => Effect::Path(module.clone(), Access::Read),
        // Loaded only to see that it loads.
        file if !file.starts_with('/')
            && !file.contains("..")
            && !listed("*deploy* *release* *publish*", file)
            && call
                .parent()
                .is_some_and(|parent| parent.kind() == "expression_statement") =>
        {
            Effect::Import
        }
        _ => Effect::Unproved,
    }
}

fn process(program: &Program<'_>, node: Node<'_>) -> Effect {
    let chain = std::iter::successors(Some(node), |inner| {
        inner
            .parent()
            .filter(|parent| parent.kind() == "member_expression" && is_field(*inner, "object"))
    });
    let paths: Vec<&str> = chain.map(|link| program.text(link)).collect();
    match paths.as_slice() {
        [_, "process.env", variable, ..]
            if !is_secret_variable(variable.trim_start_matches("process.env.")) =>
        {
            Effect::None
        }
        [_, "process.env", ..] => Effect::Secret,
        _ => allowed(paths.iter().any(|path| listed(PROCESS, path))),
    }
}

fn member<'p>(program: &Program<'p>, node: Node<'p>) -> Effect {
    let (object, property) = (
        program.field(node, "object"),
        program.field(node, "property"),
    );
    let arguments = call_arguments(node);
    let path = |access| {
        arguments
            .as_ref()
            .and_then(|arguments| constant(program, *arguments.first()?, 0))
            .map_or(Effect::Unproved, |path| Effect::Path(path, access))
    };
    let is_fs = object == "fs"
        || node.child_by_field_name("object").is_some_and(|call| {
            program.field(call, "function") == "require"
                && program.literals(call, "string_fragment").ends_with("fs")
        });
    // An options object may hold a flag that truncates the file.
    let plain_options = arguments.iter().flatten().skip(1).all(|option| {
        option.kind() == "string"
            || listed(
                "{encoding:'utf8'} {encoding:\"utf8\"}",
                &program.text(*option).replace([' ', '-'], ""),
            )
    });
    match property {
        "execSync" | "spawnSync" | "execFileSync" | "spawn" => {
            Effect::Command(program.literals(node.parent().unwrap_or(node), "string_fragment"))
        }
        "readFileSync" if is_fs && plain_options => path(Access::Read),
        "existsSync" | "readdirSync" | "statSync" if is_fs => path(Access::Look),
        "writeFileSync" | "appendFileSync" => path(Access::Write),
        "rmSync" | "unlinkSync" => path(Access::RemoveTree),
        _ if is_fs => Effect::Unproved,
        _ => allowed(
            arguments.is_none() || listed(METHODS, property) || listed(PROCESS, program.text(node)),
        ),
    }
}

/// A computed key could spell `constructor`, so what it finds may only be printed or compared.
fn is_plain_subscript(program: &Program<'_>, node: Node<'_>) -> bool {
    let (Some(index), Some(parent)) = (node.child_by_field_name("index"), node.parent()) else {
        return false;
    };
    let is_literal = index.kind() == "number"
        || (index.kind() == "string" && !program.text(index).contains('\\'));
    let is_printed = parent.kind() == "arguments"
        && parent.parent().is_some_and(|call| {
            // A replacer would be handed the value.
            let has_replacer = parent
                .named_child(1)
                .is_some_and(|second| second.kind() != "null");
            match program.field(call, "function") {
                "JSON.stringify" => !has_replacer,
                function => function == "console.log",
            }
        });
    let is_operand = parent.kind() == "binary_expression"
        && !listed("|| && ??", program.field(parent, "operator"));
    let on_module = listed("fs process", program.field(node, "object"))
        || program.field(node, "object").starts_with("require")
            && !program.field(node, "object").contains(".json");
    !on_module && (is_literal || is_printed || is_operand)
}

fn constant<'p>(program: &Program<'p>, node: Node<'p>, depth: usize) -> Option<String> {
    let text = program.text(node);
    match node.kind() {
        "string" if !text.contains('\\') => Some(program.literals(node, "string_fragment")),
        "number" if text == "0" => Some("/dev/stdin".into()),
        "identifier" if depth < 4 => constant(
            program,
            program.only_value(text, "variable_declarator", ["name", "value"])?,
            depth + 1,
        ),
        _ => None,
    }
}
