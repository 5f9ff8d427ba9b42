//! Collects the findings of one call, and keeps it within the limits.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::rc::Rc;

use super::paths::{Index, Made};
use super::shell::Calls;
use super::syntax::MAX_DEPTH;
use super::{Context, Finding, Target, value};
use crate::engine::class::Class;
use crate::engine::verdict::{Code, Denial};

/// The bytes that expansions and findings may take in all. Copies of them stay well under 256 MiB.
const MEMORY: usize = 48 << 20;

pub struct Judge<'a> {
    pub context: &'a Context<'a>,
    pub root: String,
    pub home: Option<String>,
    /// The rule that findings are filed under just now.
    pub rule: String,
    /// The segment that is being judged.
    pub span: Option<Range<usize>>,
    /// Inside a string that a segment runs, whose own spans mean nothing in the command.
    pub pinned: bool,
    pub sandboxed: bool,
    pub depth: usize,
    /// What the command has made so far, by where it lands.
    pub made: Vec<(String, Made)>,
    /// Files that it has written with no word in `made` of what they now hold.
    pub changed: Vec<String>,
    /// The arguments of the latest command that came from a variable or a substitution.
    pub spliced: Vec<String>,
    pub calls: Calls,
    /// The project's tasks whose bodies have been read.
    pub recipes: Vec<String>,
    /// The project's other checkouts.
    pub worktrees: OnceCell<Vec<String>>,
    /// The indexes read so far, by git folder.
    pub indexes: RefCell<BTreeMap<String, Option<Rc<Index>>>>,
    findings: Vec<Finding>,
    spent: usize,
    refusal: Option<Denial>,
}

impl<'a> Judge<'a> {
    pub fn new(context: &'a Context<'a>, rule: &str) -> Self {
        let mut judge = Self {
            context,
            root: context.root.to_string_lossy().into_owned(),
            home: context.home.map(|home| home.to_string_lossy().into_owned()),
            rule: rule.to_owned(),
            span: None,
            pinned: false,
            sandboxed: false,
            depth: 0,
            made: Vec::new(),
            changed: Vec::new(),
            spliced: Vec::new(),
            calls: Calls::default(),
            recipes: Vec::new(),
            worktrees: OnceCell::new(),
            indexes: RefCell::default(),
            findings: Vec::new(),
            spent: 0,
            refusal: None,
        };
        // Paths are compared where they land, and a home may be a link.
        let landed = judge.home.as_ref().and_then(|home| judge.land(home, true));
        judge.home = landed.or(judge.home);
        judge
    }

    pub fn finish(mut self) -> Result<Vec<Finding>, Denial> {
        // The last step may itself have been cut short for time.
        self.spend(0);
        if self.findings.is_empty() {
            self.find(Class::READ_SHELL, "runs no program");
        }
        self.refusal.map_or(Ok(self.findings), Err)
    }

    pub fn find(&mut self, class: Class, why: impl Into<Cow<'static, str>>) {
        self.find_at(class, why, None);
    }

    /// Files a finding that the class's own meaning explains.
    pub fn class(&mut self, class: Class) {
        let launches = class.is_under("harness.launch");
        let why = class.meaning().unwrap_or(if launches {
            "starts another agent"
        } else {
            "the policy gives it this class"
        });
        self.find(class, why);
    }

    /// Files the stricter class that approval.md has for a command, under a policy that was written for it.
    pub fn inherited(&mut self, class: Class, why: impl Into<Cow<'static, str>>) {
        if !self.context.settings.native {
            self.find(class, why);
        }
    }

    pub fn opaque(&mut self, why: impl Into<Cow<'static, str>>) {
        self.find(Class::EXEC_OPAQUE, why);
    }

    pub fn find_at(
        &mut self,
        class: Class,
        why: impl Into<Cow<'static, str>>,
        target: Option<Target>,
    ) {
        let contained =
            self.sandboxed && (class == Class::EXEC_OPAQUE || class == Class::EXEC_UNCLASSIFIED);
        let class = if contained {
            Class::EXEC_SANDBOXED
        } else {
            class
        };
        let rule = value::shown(&self.rule).into();
        let finding = Finding {
            class,
            rule,
            why: why.into(),
            span: self.span.clone(),
            target,
            sandboxed: self.sandboxed,
        };
        // Loops and branches judge a segment more than once.
        if !self
            .findings
            .iter()
            .rev()
            .take(64)
            .any(|earlier| *earlier == finding)
            && self.spend(size_of::<Finding>() + finding.rule.len() + 2 * finding.why.len())
        {
            self.findings.push(finding);
        }
    }

    /// Accounts for `bytes` of memory, and says whether there is room and time to go on.
    pub fn spend(&mut self, bytes: usize) -> bool {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > MEMORY {
            self.refuse(
                Code::Deadline,
                "the command expands to more than fits in 256 MiB; split it",
            );
        } else if self.refusal.is_none() && (self.context.out_of_time)() {
            self.refuse(
                Code::Deadline,
                "the command could not be classified within 2 s; split it",
            );
        }
        self.refusal.is_none()
    }

    pub fn refuse(&mut self, code: Code, detail: &str) {
        self.refusal
            .get_or_insert_with(|| Denial::new(code, detail));
    }

    pub fn too_deep(&mut self) {
        self.refuse(
            Code::Unparseable,
            "the command nests more than 64 deep; split it, or put it in a script",
        );
    }

    /// The findings of code that is trusted in part, for the caller to choose from.
    pub fn aside(&mut self, judge: impl FnOnce(&mut Judge<'_>)) -> Vec<Finding> {
        let mut inner = Judge::new(self.context, &self.rule);
        (inner.depth, inner.spent) = (self.depth, self.spent);
        inner.recipes = mem::take(&mut self.recipes);
        inner.indexes = mem::take(&mut self.indexes);
        judge(&mut inner);
        (self.recipes, self.indexes) = (inner.recipes, inner.indexes);
        inner.findings
    }

    /// Files a finding from [`Self::aside`] as something that the task or script `name` does.
    pub fn adopt(&mut self, name: &str, finding: Finding) {
        let why = format!(
            "`{}` runs `{}`: {}",
            value::shown(name),
            finding.rule,
            finding.why
        );
        let rule = mem::replace(&mut self.rule, finding.rule.into_owned());
        self.find_at(finding.class, why, finding.target);
        self.rule = rule;
    }

    /// Judges something one level further in, unless a limit has been reached.
    pub fn nested<T: Default>(&mut self, judge: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.too_deep();
        }
        if !self.spend(0) {
            return T::default();
        }
        self.depth += 1;
        let rule = self.rule.clone();
        let judged = judge(self);
        self.rule = rule;
        self.depth -= 1;
        judged
    }
}
