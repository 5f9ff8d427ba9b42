//! Closes a start with how its call ended.

use serde_json::json;

use super::{Gate, binding, signed};
use crate::engine::actor::Actor;
use crate::engine::call::{Action, Outcome, ToolCall};
use crate::engine::log::{Draft, Event, Field};
use crate::engine::store::Durability;
use crate::engine::verdict::Denial;

impl Gate {
    /// Whether `call`, under its own id, has been allowed and has not ended.
    ///
    /// A command has to be the same bytes. A patch is known by its id alone, since a harness may
    /// word it anew each time that it asks.
    ///
    /// A start is not signed, so with signers it counts only as the one spend of a signed grant.
    pub fn has_started(&self, call: &ToolCall, actor: &Actor) -> Result<bool, Denial> {
        let hash = binding::payload(call, &self.store.location.root)?.hash();
        let (task, hash) = (binding::task(call, || Ok(hash))?, hash.to_string());
        let is_patch = matches!(call.action, Action::Patch { .. });
        let ledger = self.lock()?;
        for line in ledger.state().runs.open_starts(actor.as_str(), &task) {
            let start = ledger.record(line)?;
            let ran_as = start
                .string(Field::SpentByTask)
                .or_else(|| start.string(Field::Task));
            let is_same = start.string(Field::PayloadHash).as_ref() == Some(&hash);
            if call.id.is_some()
                && ran_as.as_ref() == Some(&task)
                && (is_patch || is_same)
                && (ledger.state().signers.is_empty()
                    || signed::spent_by(&ledger, &start)?
                        .is_some_and(|question| is_same || question.task == task))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Records `outcome` on each open start of `call`, and says whether there was one.
    pub fn report(&self, call: &ToolCall, actor: &Actor, outcome: Outcome) -> Result<bool, Denial> {
        if call.action == Action::Inert {
            return Ok(false);
        }
        let call_task = binding::task(call, || {
            Ok(binding::payload(call, &self.store.location.root)?.hash())
        })?;
        self.close(&call_task, actor, outcome)
    }

    pub(super) fn close(
        &self,
        call_task: &str,
        actor: &Actor,
        outcome: Outcome,
    ) -> Result<bool, Denial> {
        let mut ledger = self.lock()?;
        let mut batch = ledger.batch();
        let mut closed = Vec::new();
        for line in ledger.state().runs.open_starts(actor.as_str(), call_task) {
            let start = ledger.record(line)?;
            let (Some(task), Some(key)) =
                (start.string(Field::Task), start.string(Field::ActionKey))
            else {
                continue;
            };
            let ran_as = start
                .string(Field::SpentByTask)
                .unwrap_or_else(|| task.clone());
            // Calls with no id can share a name, and then each outcome closes one of them.
            if ran_as != call_task || start.actor() != actor.as_str() || closed.contains(&key) {
                continue;
            }
            let event = if outcome.failed {
                Event::Failed
            } else {
                Event::Completed
            };
            let payload = json!({ "execution": "harness", "reported_by": "post-tool-use", "exit_code": outcome.exit_code });
            batch.push(Draft::new(event, actor, payload).about(&task, &key))?;
            closed.push(key);
        }
        ledger.append(batch, Durability::Written)?;
        Ok(!closed.is_empty())
    }
}
