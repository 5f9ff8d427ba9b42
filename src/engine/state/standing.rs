//! A grant that also stands for later calls.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Question;
use crate::engine::class::Class;
use crate::engine::classify::{Finding, Target};
use crate::engine::digest::Digest;
use crate::engine::log::{Field, Record};
use crate::engine::time::Timestamp;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// The id of the question that it answered.
    pub id: String,
    pub task: String,
    pub action_key: String,
    /// The `seq`, stamp and line of the grant.
    pub seq: u64,
    pub ts: Timestamp,
    pub line: Range<u64>,
    /// The agent that it is for.
    pub actor: String,
    pub by: String,
    pub terms: Terms,
}

/// What a grant's payload holds under `standing`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub classes: Vec<Class>,
    pub reach: Reach,
    /// The harness session that it is limited to.
    pub session: Option<String>,
    pub until: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Bytes(Digest),
    /// Classifier rules, each with the class that it gave.
    Rules(Vec<(Class, String)>),
    /// Rules too, where what they are given decides how much harm they do.
    Forms(Vec<Form>),
    Folder(String),
    Hosts(Vec<String>),
}

/// One use of a classifier rule, with all that could make it worse.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Form {
    pub class: Class,
    pub rule: String,
    /// Such as `` `rm -rf …` in /srv/app ``. There is none if it cannot be told.
    pub text: Option<String>,
}

impl Standing {
    pub(super) fn made_by(grant: &Record, question: &Question) -> Option<Self> {
        Some(Self {
            terms: Terms::granted_by(grant)?,
            id: question.id.clone(),
            task: question.task.clone(),
            action_key: grant.string(Field::ActionKey)?,
            seq: grant.seq,
            ts: grant.ts,
            line: grant.bytes.clone(),
            actor: question.actor.clone(),
            by: grant.actor().into(),
        })
    }

    /// As [`super::Questions::named`], for the question that it answered.
    pub fn is_named(&self, id: &str) -> bool {
        if Digest::is_prefix(id) {
            return self.id == id;
        }
        let is_key = |class| format!("{}:{class}", self.task) == id;
        self.task == id || self.terms.classes.iter().any(is_key)
    }

    pub(super) fn lasts(&self, now: Timestamp) -> bool {
        self.terms.until.is_none_or(|until| now <= until)
    }
}

impl Terms {
    pub fn granted_by(grant: &Record) -> Option<Self> {
        #[derive(Deserialize)]
        struct Payload {
            standing: Terms,
        }
        grant.payload().map(|Payload { standing }| standing)
    }

    /// Whether any standing grant could cover this class.
    pub fn may_cover(class: &Class) -> bool {
        !class.is_under("policy")
            && !class.is_under("account")
            && ![Class::GATE_DECIDE, Class::LOG_MUTATE].contains(class)
    }

    /// Whether these terms cover one finding of a call with this payload and these forms, in this session.
    pub fn cover(
        &self,
        finding: &Finding,
        (payload, forms): (Digest, &[Form]),
        session: Option<&str>,
    ) -> bool {
        let class = &finding.class;
        let reached = match (&self.reach, &finding.target) {
            (Reach::Bytes(hash), _) => *hash == payload,
            _ if *class == Class::EXEC_OPAQUE => false,
            (Reach::Rules(rules), _) => rules
                .iter()
                .any(|(of, rule)| of == class && *rule == finding.rule),
            (Reach::Forms(granted), _) => {
                let is_own = |form: &&Form| form.class == *class && form.rule == finding.rule;
                let mut own = forms.iter().filter(is_own).peekable();
                own.peek().is_some() && own.all(|form| granted.contains(form))
            }
            (Reach::Folder(folder), Some(Target::Path(path))) => {
                Path::new(path).starts_with(folder)
            }
            (Reach::Hosts(hosts), Some(Target::Host(host))) => hosts.contains(host),
            _ => false,
        };
        reached
            && Self::may_cover(class)
            && self.classes.contains(class)
            && (self.session.is_none() || self.session.as_deref() == session)
    }

    /// How long they last, in words.
    pub fn lifetime(&self) -> String {
        match (&self.session, self.until) {
            (Some(_), _) => "for this session".into(),
            (None, Some(until)) => format!("until {until}"),
            (None, None) => "until revoked".into(),
        }
    }
}

/// What they cover, in words.
impl fmt::Display for Terms {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let classes = self
            .classes
            .iter()
            .map(Class::as_str)
            .collect::<Vec<_>>()
            .join(", ");
        match &self.reach {
            Reach::Bytes(hash) => write!(f, "exactly this call (payload {})", hash.short()),
            Reach::Rules(rules) => {
                let rules: Vec<_> = rules
                    .iter()
                    .map(|(class, rule)| format!("any `{rule}` that is {class}"))
                    .collect();
                f.write_str(&rules.join(", and "))
            }
            Reach::Forms(forms) => {
                let each = |form: &Form| {
                    Some(format!(
                        "any {} that is {}",
                        form.text.as_ref()?,
                        form.class
                    ))
                };
                f.write_str(&Vec::from_iter(forms.iter().filter_map(each)).join(", and "))
            }
            Reach::Folder(folder) => write!(f, "{classes} under {folder}"),
            Reach::Hosts(hosts) => write!(f, "{classes} to {}", hosts.join(", ")),
        }
    }
}
