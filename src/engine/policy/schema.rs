//! The two YAML blocks as they are written. What one value can get wrong is caught here.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, DeserializeOwned, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::Spanned;

use super::{Error, Level, Pattern};
use crate::engine::class::{Class, is_segment};
use crate::engine::sandbox;
use crate::engine::time::parse_duration;

pub(super) fn parse<T: DeserializeOwned>(yaml: &str) -> Result<T, Error> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_aliases: 32 },
        merge_keys: serde_saphyr::MergeKeyPolicy::Error,
        strict_booleans: true,
        reject_unsupported_tags: true,
        with_snippet: false,
    };
    Ok(serde_saphyr::from_str_with_options(yaml, options)?)
}

/// `yaml approval-policy`, which is approval.md's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PolicyBlock {
    pub version: Spanned<String>,
    #[serde(default)]
    pub defaults: Defaults,
    #[serde(default)]
    pub classes: BTreeMap<Pattern, Spanned<Rule>>,
    #[serde(default, rename = "approvers")]
    _approvers: BTreeMap<Id, Approver>,
    #[serde(default)]
    pub budgets: BTreeMap<String, Spanned<BTreeMap<String, f64>>>,
    #[serde(default)]
    pub protected_paths: Vec<Spanned<ProtectedPath>>,
    #[serde(default)]
    pub read_scope: Scope,
    #[serde(default)]
    pub write_scope: Scope,
    #[serde(default)]
    pub tools: Vec<Spanned<Tool>>,
    #[serde(default)]
    pub audit: Audit,
    pub payload_retention: Option<Span>,
    pub delegation: Option<Spanned<BTreeMap<String, Value>>>,
    pub exec: Option<IgnoredAny>,
    pub channels: Option<IgnoredAny>,
    pub daemon: Option<IgnoredAny>,
    pub daemons: Option<IgnoredAny>,
    pub vault: Option<IgnoredAny>,
}

/// `yaml approval-gate`, which is ours.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct GateBlock {
    pub commands: Option<Mapping>,
    pub tools: Option<Mapping>,
    pub unattended: bool,
    pub signers: Option<BTreeMap<String, Spanned<Vec<Spanned<String>>>>>,
    pub sandbox: sandbox::Mode,
    pub sandbox_writable: Vec<Place>,
    pub sandbox_readable: Vec<Place>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Defaults {
    pub autonomy: Option<Spanned<Level>>,
    pub approval_ttl: Option<Span>,
    pub unmapped_tool: Option<UnmappedTool>,
    pub channel: Option<String>,
    #[serde(rename = "on_expiry")]
    _on_expiry: Option<OnExpiry>,
    pub token_delivery: Option<IgnoredAny>,
    pub unclassified_command: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum UnmappedTool {
    Record,
    Ask,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum OnExpiry {
    Reject,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    pub autonomy: Level,
    pub live_rate: Option<f64>,
    pub retro_rate: Option<f64>,
    #[serde(default, deserialize_with = "never_null")]
    pub approvers: Option<Vec<Id>>,
    #[serde(default)]
    pub limits: BTreeMap<String, f64>,
    #[serde(default)]
    pub allow_irreversible: bool,
    #[serde(default)]
    pub agent_may_request: bool,
}

/// A key with nothing after it must not read as no restriction.
fn never_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Id>>, D::Error> {
    Option::deserialize(deserializer).map(|ids| Some(ids.unwrap_or_default()))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Approver {
    #[serde(rename = "channels")]
    _channels: Vec<String>,
    #[serde(rename = "senders")]
    _senders: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Scope {
    pub roots: Vec<Root>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Tool {
    #[serde(rename = "match")]
    pub name: String,
    pub class: Class,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Audit {
    pub supervised_sample_rate: Option<Spanned<f64>>,
    pub sampling_secret_env: Option<String>,
    pub skew_tolerance: Option<Span>,
    pub checkpoint_keys: Vec<String>,
    pub checkpoint_every: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Span(pub Duration);

impl TryFrom<String> for Span {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let duration = parse_duration(&text).map_err(|error| error.to_string())?;
        (!duration.is_zero())
            .then_some(Self(duration))
            .ok_or("a duration here must be more than zero".into())
    }
}

/// An approver's id.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub(super) struct Id(pub String);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let cause = format!(
            "`{id}` is not an approver's id: use lower-case letters, digits, `_` and `-`, with no `human:`"
        );
        is_segment(&id).then_some(Self(id)).ok_or(cause)
    }
}

/// A folder, absolute or relative to the project.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Root(pub PathBuf);

impl TryFrom<String> for Root {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        if path.is_empty() || path.contains(['*', '?', '[', '{', '~', '$']) {
            return Err(format!(
                "`{path}` is not a plain folder: nothing expands a glob, `~` or `$` here"
            ));
        }
        Ok(Self(path.into()))
    }
}

/// As [`Root`], or under `~/`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Place(pub PathBuf);

impl TryFrom<String> for Place {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        Root::try_from(path.strip_prefix("~/").unwrap_or(&path).to_owned())?;
        Ok(Self(path.into()))
    }
}

/// A path alone, or with the class that editing it has.
pub(super) struct ProtectedPath {
    pub path: String,
    pub class: Option<Class>,
}

impl<'de> Deserialize<'de> for ProtectedPath {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Routed {
            path: String,
            class: Class,
        }
        let shapes = OrMap::<String, Routed>("a path, or `path` and `class`", PhantomData);
        Ok(match deserializer.deserialize_any(shapes)? {
            Shape::Other(path) => Self { path, class: None },
            Shape::Map(Routed { path, class }) => Self {
                path,
                class: Some(class),
            },
        })
    }
}

/// Names and their classes: a map, or a list of `match` and `class`.
pub(super) struct Mapping(pub Vec<(String, Class)>);

impl<'de> Deserialize<'de> for Mapping {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let shapes =
            OrMap::<Vec<Tool>, BTreeMap<String, Class>>("a map from names to classes", PhantomData);
        Ok(Self(match deserializer.deserialize_any(shapes)? {
            Shape::Other(list) => list
                .into_iter()
                .map(|tool| (tool.name, tool.class))
                .collect(),
            Shape::Map(map) => {
                // A map has no order, so the most specific name goes first.
                let mut pairs = Vec::from_iter(map);
                pairs.sort_by_key(|(name, _)| std::cmp::Reverse((!name.contains('*'), name.len())));
                pairs
            }
        }))
    }
}

enum Shape<O, M> {
    Other(O),
    Map(M),
}

/// Reads a value that has two shapes. Serde's untagged enums would lose the cause and its line.
struct OrMap<O, M>(&'static str, PhantomData<(O, M)>);

impl<'de, O: Deserialize<'de>, M: Deserialize<'de>> Visitor<'de> for OrMap<O, M> {
    type Value = Shape<O, M>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        O::deserialize(de::value::StrDeserializer::new(text)).map(Shape::Other)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        O::deserialize(SeqAccessDeserializer::new(list)).map(Shape::Other)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        M::deserialize(MapAccessDeserializer::new(map)).map(Shape::Map)
    }
}
