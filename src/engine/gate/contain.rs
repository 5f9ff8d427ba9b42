//! Keeps code that nobody is asked about inside `approval sandbox`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::judge::Judged;
use super::{Attempt, Gate};
use crate::engine::call::{Action, Dialect, ToolCall};
use crate::engine::class::Class;
use crate::engine::classify::{Finding, Token, highlight};
use crate::engine::harness::Harness;
use crate::engine::policy::{Level, Policy};
use crate::engine::sandbox::Mode;
use crate::engine::verdict::{Code, Denial};

const REQUIRE_VARIABLE: &str = "APPROVAL_HOOK_REQUIRE_SANDBOX";

const UNREAD: [Class; 2] = [Class::EXEC_OPAQUE, Class::EXEC_UNCLASSIFIED];
/// What still works when a whole command moves into the sandbox.
const WORKS_INSIDE: [Class; 3] = [
    Class::READ_SHELL,
    Class::WRITE_WORKSPACE,
    Class::DELETE_SCRATCH,
];
/// The shell runs these itself, so no program can stand in front of them.
const BUILTINS: [&str; 7] = ["source", ".", "eval", "exec", "command", "builtin", "trap"];

fn is_bare_code(finding: &Finding, policy: &Policy) -> bool {
    (finding.class == Class::EXEC_LOCAL || UNREAD.contains(&finding.class))
        && !finding.sandboxed
        && policy.resolve(&finding.class).level < Level::Manual
}

fn with_command(call: &ToolCall, command: String) -> ToolCall {
    let mut call = call.clone();
    if let Some(fields) = call.input.as_object_mut() {
        fields.insert("command".into(), command.as_str().into());
    }
    let dialect = Dialect::Posix;
    call.action = Action::Shell { command, dialect };
    call
}

/// Puts `wrapper` before the program of each segment that is bare code. The rest stays in the
/// agent's shell, so a `cd` lasts, a redirection lands where it says, and a push has its network.
fn wrap_segments(command: &str, wrapper: &str, judged: &Judged) -> Option<String> {
    let mut programs = highlight(command);
    programs.retain(|(_, token)| *token == Token::Program);
    let program_of = |finding: &Finding| {
        let span = finding.span.as_ref()?;
        let first = programs.partition_point(|(word, _)| word.start < span.start);
        let (word, _) = programs
            .get(first)
            .filter(|(word, _)| word.end <= span.end)?;
        (!BUILTINS.contains(&command.get(word.clone())?)).then_some(word.start)
    };
    let starts: Option<BTreeSet<_>> = judged.bare_code().map(program_of).collect();
    let mut wrapped = command.to_owned();
    for start in starts?.into_iter().rev() {
        wrapped.insert_str(start, wrapper);
    }
    Some(wrapped)
}

fn wrap_whole(command: &str, wrapper: &str, judged: &Judged) -> Option<String> {
    let works = |finding: &Finding| {
        is_bare_code(finding, judged.policy) || WORKS_INSIDE.contains(&finding.class)
    };
    let quoted = shlex::try_quote(command).ok()?;
    (judged.findings.iter().all(works)).then(|| format!("{wrapper}bash -c {quoted}"))
}

impl Judged<'_> {
    fn bare_code(&self) -> impl Iterator<Item = &Finding> {
        let findings = self.findings.iter();
        findings.filter(|finding| is_bare_code(finding, self.policy))
    }

    /// Whether `wrapped` has this call's classes, and none of its code is bare.
    fn is_contained_by(&self, wrapped: &[Finding]) -> bool {
        let kinds = |findings: &[Finding]| -> BTreeSet<Class> {
            let kind = |finding: &Finding| match &finding.class {
                class if UNREAD.contains(class) => Class::EXEC_SANDBOXED,
                class => class.clone(),
            };
            findings
                .iter()
                .map(kind)
                .chain([Class::READ_SHELL])
                .collect()
        };
        kinds(&self.findings) == kinds(wrapped)
            && !wrapped.iter().any(|it| is_bare_code(it, self.policy))
    }
}

impl Attempt {
    /// The input that the harness must run, if the gate wrapped the agent's.
    pub(super) fn wrapped_input(&self) -> Option<Value> {
        self.unwrapped.as_ref().map(|_| self.call.input.clone())
    }

    /// What each record of a wrapped call says about the agent's own.
    pub(super) fn wrapping_fields(&self) -> Value {
        let fields = |hash| json!({ "original_payload_hash": hash });
        let original = self.unwrapped.as_ref();
        original.map_or(Value::Null, |payload| fields(payload.hash()))
    }
}

impl Gate {
    /// Judges the call, after wrapping it if the policy says to.
    pub(super) fn judge_contained<'p>(
        &self,
        attempt: &mut Attempt,
        policy: &'p Policy,
    ) -> Result<Judged<'p>, Denial> {
        let mut judged = self.judge(attempt, policy)?;
        let required = policy.sandbox.mode != Mode::Off
            || (self.host.variable)(REQUIRE_VARIABLE).is_some_and(|value| value != "0");
        let is_shell = matches!(attempt.call.action, Action::Shell { .. });
        let Some(code) = judged.bare_code().next().filter(|_| required && is_shell) else {
            return Ok(judged);
        };
        let can_rewrite = attempt.caller.harness.is_some_and(Harness::can_rewrite)
            && !attempt.caller.keeps_input
            && attempt.caller.remote_host.is_none();
        let next = match self.wrapped(attempt, &judged) {
            Some(command) if policy.sandbox.mode == Mode::Auto && can_rewrite => {
                attempt.call = with_command(&attempt.call, command);
                attempt.unwrapped.get_or_insert(judged.payload);
                return self.judge(attempt, policy);
            }
            Some(command) if attempt.caller.is_run => {
                format!("Give `approval run` this instead: {command}")
            }
            Some(command) => format!("Run this instead: {command}"),
            None => "Run that part by itself, as `approval sandbox -- PROGRAM ARGUMENTS`, and put the wrapper after any `approval run --`".into(),
        };
        let parts = judged.parts.iter().filter(|part| part.class == code.class);
        let detail = format!("{} must run in the sandbox. {next}", judged.explain(parts));
        judged.uncontained = Some(Denial::new(Code::SandboxRequired, detail));
        Ok(judged)
    }

    /// The command with its bare code in the sandbox, if the classifier agrees that it is that.
    fn wrapped(&self, attempt: &Attempt, judged: &Judged) -> Option<String> {
        let Attempt { call, caller, .. } = attempt;
        let Action::Shell {
            command,
            dialect: Dialect::Posix,
        } = &call.action
        else {
            return None;
        };
        // `run` writes the log, which it cannot do inside.
        if !judged.runs.is_empty() {
            return None;
        }
        let (classifier, remote) = (self.classifier_for(caller), caller.remote_host.is_some());
        let binary = self.host.binary.to_str().filter(|_| !remote);
        let binary = shlex::try_quote(binary.unwrap_or("approval")).ok()?;
        let wrapper = format!("{binary} sandbox -- ");
        let is_faithful = |wrapped: &String| {
            let call = with_command(call, wrapped.clone());
            let findings = classifier.classify(&call, judged.policy);
            findings.is_ok_and(|findings| judged.is_contained_by(&findings))
        };
        [wrap_segments, wrap_whole]
            .into_iter()
            .find_map(|wrap| wrap(command, &wrapper, judged).filter(is_faithful))
    }
}
