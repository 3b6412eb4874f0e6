//! The `intent` argument: the kinds of work, and what each does to a symbol.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::Value;

use crate::protocol::{ChangeKind, Purpose};

struct Kind {
    name: &'static str,
    aliases: &'static [&'static str],
    /// The payload's field, and its values.
    field: Option<(&'static str, &'static [&'static str])>,
}

const SURFACES: &[&str] =
    &["new_symbol", "new_field", "new_variant", "new_module", "new_endpoint", "new_migration"];
const SURFACE_ALIASES: &[(&str, &[&str])] = &[
    ("new_symbol", &["class", "function", "method", "symbol"]),
    ("new_field", &["field", "property"]),
    ("new_variant", &["enum_variant", "variant"]),
    ("new_module", &["crate", "module", "package"]),
    ("new_endpoint", &["api", "endpoint", "handler", "route"]),
    ("new_migration", &["migration", "schema_change"]),
];

const KINDS: &[Kind] = &[
    Kind {
        name: "refactor",
        aliases: &[],
        field: Some((
            "pattern",
            &[
                "change_signature",
                "move_symbol",
                "rename_symbol",
                "extract_function",
                "inline_function",
                "extract_interface",
                "pull_up_field",
                "push_down_method",
                "replace_conditional_with_polymorphism",
            ],
        )),
    },
    Kind {
        name: "cleanup",
        aliases: &[],
        field: Some((
            "kind",
            &["dead_code", "unused_import", "format_only", "comment_only", "rename_for_clarity"],
        )),
    },
    Kind {
        name: "feature_add",
        aliases: &["add_feature", "create", "feature", "feature_addition"],
        field: Some(("surface", SURFACES)),
    },
    Kind {
        name: "bug_fix",
        aliases: &["bugfix", "fix", "fix_bug"],
        field: Some((
            "defect",
            &[
                "logic_error",
                "null_handling",
                "off_by_one",
                "race_condition",
                "type_error",
                "resource_leak",
                "regression",
                "input_validation",
            ],
        )),
    },
    Kind {
        name: "performance",
        aliases: &["perf", "optimize", "optimization"],
        field: Some(("axis", &["latency", "memory", "throughput", "startup_time"])),
    },
    Kind {
        name: "security_fix",
        aliases: &["security", "secfix", "vuln_fix"],
        field: Some(("severity", &["critical", "high", "medium", "low"])),
    },
    Kind {
        name: "test_add",
        aliases: &["test", "tests", "testing", "add_test", "add_tests", "test_addition"],
        field: None,
    },
    Kind { name: "docs_only", aliases: &["doc", "docs", "document", "documentation"], field: None },
    Kind { name: "exploratory", aliases: &["explore", "discover", "investigate", "research"], field: None },
];

/// `{"refactor": {"pattern": "change_signature"}}`, or a bare word for a kind with no payload.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct DeclaredKind(pub Purpose);

impl DeclaredKind {
    pub fn exploratory() -> Self {
        Self(Purpose { kind: "exploratory".into(), detail: None })
    }

    /// What it does to each symbol, and whether that is destructive.
    pub fn effect(&self) -> (ChangeKind, bool) {
        match (self.0.kind.as_str(), self.0.detail.as_deref()) {
            (_, Some("change_signature")) => (ChangeKind::Signature, true),
            (_, Some("rename_symbol")) => (ChangeKind::Renamed, true),
            (_, Some("move_symbol")) => (ChangeKind::Moved, true),
            (_, Some("dead_code")) => (ChangeKind::Removed, true),
            ("feature_add" | "test_add", _) => (ChangeKind::Added, false),
            _ => (ChangeKind::Body, false),
        }
    }
}

impl TryFrom<Value> for DeclaredKind {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let (name, payload) = match &value {
            // Some clients send an object as its JSON text.
            Value::String(text) if text.starts_with('{') => {
                return serde_json::from_str::<Value>(text).map_err(|_| unknown_kind())?.try_into();
            }
            Value::String(name) => (name, &Value::Null),
            Value::Object(object) => {
                object.iter().next().filter(|_| object.len() == 1).ok_or_else(unknown_kind)?
            }
            _ => return Err(unknown_kind()),
        };
        let kind = KINDS
            .iter()
            .find(|kind| kind.name == name || kind.aliases.contains(&name.as_str()))
            .ok_or_else(unknown_kind)?;
        let detail = kind.field.map(|(field, values)| {
            let given = payload[field].as_str().unwrap_or_default();
            let meant = SURFACE_ALIASES
                .iter()
                .find(|(_, aliases)| aliases.contains(&given))
                .map_or(given, |(surface, _)| surface);
            let known = values.iter().find(|value| **value == meant).map(|value| (*value).to_owned());
            known.ok_or_else(|| format!("`{}` needs `{field}`, one of: {}", kind.name, values.join(", ")))
        });
        Ok(Self(Purpose { kind: kind.name.into(), detail: detail.transpose()? }))
    }
}

fn unknown_kind() -> String {
    let names: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
    format!(
        r#"must be an object with one key, such as {{"bug_fix":{{"defect":"logic_error"}}}}; the kinds are: {}"#,
        names.join(", ")
    )
}

impl JsonSchema for DeclaredKind {
    fn schema_name() -> Cow<'static, str> {
        "DeclaredKind".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "type": "object" }, { "type": "string" }] })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn effect(intent: Value) -> Result<(ChangeKind, bool), String> {
        DeclaredKind::try_from(intent).map(|kind| kind.effect())
    }

    #[test]
    fn kinds_and_their_aliases_say_what_happens_to_a_symbol() {
        assert_eq!(
            effect(json!({"refactor": {"pattern": "change_signature"}})),
            Ok((ChangeKind::Signature, true))
        );
        assert_eq!(effect(json!({"cleanup": {"kind": "dead_code"}})), Ok((ChangeKind::Removed, true)));
        assert_eq!(effect(json!({"feature": {"surface": "route"}})), Ok((ChangeKind::Added, false)));
        assert_eq!(effect(json!(r#"{"fix": {"defect": "off_by_one"}}"#)), Ok((ChangeKind::Body, false)));
        assert_eq!(effect(json!("docs")), Ok((ChangeKind::Body, false)));
    }

    #[test]
    fn a_wrong_one_lists_the_right_ones() {
        assert!(effect(json!({"kind": "refactor"})).unwrap_err().contains("refactor, cleanup, feature_add"));
        assert!(
            effect(json!("refactor"))
                .unwrap_err()
                .contains("`pattern`, one of: change_signature, move_symbol")
        );
        assert!(effect(json!({"bug_fix": {"defect": "route"}})).unwrap_err().contains("logic_error"));
    }
}
