//! The hash-chained log: its records, their verification, and the payloads beside it.

mod batch;
mod chain;
mod event;
mod follow;
mod payloads;
mod record;
mod update;
mod walk;

pub use batch::{Batch, Draft};
pub use chain::{Fault, Head, Position, Reason};
pub use event::Event;
pub use follow::Follower;
pub use payloads::{Payload, PayloadError, Payloads};
pub use record::{Field, Record};
pub use update::PolicyUpdate;
pub use walk::{End, Walked, read_at, read_back, walk, walk_preparing};

pub const MAX_LINE_BYTES: usize = 1 << 20;
