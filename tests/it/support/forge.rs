//! What someone who can write the log could put there: records that chain, in anyone's name.

use std::fs;

use approval_gate::engine::digest::Digest;
use approval_gate::engine::json::canonical;
use serde_json::{Value, json};

use super::Project;

impl Project {
    /// Replaces the log with `records`, each given its place and hash anew.
    pub fn rechain(&self, records: impl IntoIterator<Item = Value>) {
        let (mut text, mut prev) = (String::new(), Value::Null);
        for (mut record, seq) in records.into_iter().zip(1..) {
            record.as_object_mut().unwrap().remove("hash");
            (record["seq"], record["prev"]) = (json!(seq), prev);
            prev = json!(Digest::of(canonical(&record).unwrap()));
            record["hash"] = prev.clone();
            text += &(canonical(&record).unwrap() + "\n");
        }
        fs::write(self.log_path(), text).unwrap();
    }

    /// Appends a record with the last one's stamp, unless it has its own.
    pub fn forge(&self, mut record: Value) {
        let records = self.records();
        if record["ts"].is_null() {
            record["ts"] = records.last().unwrap()["ts"].clone();
        }
        record["alg"] = json!("sha256/jcs");
        self.rechain(records.into_iter().chain([record]));
    }

    /// An unsigned grant of the latest request.
    pub fn forged_grant(&self) -> Value {
        let mut grant = self.events("approval.requested").pop().unwrap();
        (grant["event"], grant["actor"]) = (json!("approval.granted"), json!("human:owner"));
        grant
    }

    /// Takes away this user's anchor, as on an auditor's machine.
    pub fn forget_anchor(&self) {
        fs::remove_dir_all(self.kept()).unwrap();
    }
}
