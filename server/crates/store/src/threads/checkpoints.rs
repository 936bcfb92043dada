//! The tree of checkpoints. Rows are added, and only an erasure ever changes one.
//!
//! A draft is stored once, in its interrupt. The checkpoint in which the model wrote it names that interrupt instead.

use countersign_core::{ThreadId, Timestamp};
use countersign_graph::Checkpoint;
use serde_json::Value;

use crate::{Interrupt, List, Page, Paging, Result, Row, Snapshot, Tx, engine::values::name, json, params};

/// The `content` of the last call that has one, in an update's last message.
fn draft_in(update: &mut Value) -> Option<&mut Value> {
    let message = update.get_mut("messages")?.as_array_mut()?.last_mut()?;
    let calls = message.get_mut("tool_calls")?.as_array_mut()?;
    calls.iter_mut().rev().find_map(|call| call.get_mut("args")?.get_mut("content"))
}

fn checkpoint(row: &Row) -> Result<(Checkpoint, Timestamp)> {
    let mut update = row.json("changes")?;
    if let Some(mut args) = row.json::<Option<Value>>("draft_args")?
        && let Some(draft) = draft_in(&mut update)
    {
        *draft = args["content"].take();
    }
    let checkpoint = Checkpoint {
        id: row.get("id")?,
        parent_id: row.get("parent_id")?,
        version: row.get("version")?,
        source: row.named("source")?,
        node: row.get("node")?,
        update,
        next: row.json("next")?,
    };
    Ok((checkpoint, row.get("created_at")?))
}

impl Snapshot {
    /// The checkpoints of all branches with their times, newest first.
    pub async fn history(&mut self, thread: ThreadId) -> Result<Vec<(Checkpoint, Timestamp)>> {
        self.checkpoints_of(thread).every(self, "c.id DESC", checkpoint).await
    }

    fn checkpoints_of(&self, thread: ThreadId) -> List {
        let columns = "c.*, (SELECT args FROM interrupts WHERE id = c.draft_id) AS draft_args";
        List::new(columns, "checkpoints c JOIN threads t ON t.id = c.thread_id", "TRUE")
            .and("c.thread_id = ?", Some(thread))
            .within(self, "t.mailbox_id")
    }

    pub async fn history_page(
        &mut self,
        thread: ThreadId,
        paging: Paging,
    ) -> Result<Page<(Checkpoint, Timestamp)>> {
        self.checkpoints_of(thread).page(self, ("c.id", true), paging, checkpoint).await
    }
}

impl Tx {
    /// `raised` are the interrupts that this transaction has raised on the same thread.
    pub async fn add_checkpoint(
        &mut self,
        thread: ThreadId,
        c: &Checkpoint,
        raised: &[Interrupt],
        now: Timestamp,
    ) -> Result<()> {
        let mut update = c.update.clone();
        let draft_id = draft_in(&mut update).filter(|draft| draft.is_string()).and_then(|draft| {
            let holder = raised.iter().find(|one| one.args["content"] == *draft)?;
            *draft = Value::Null;
            Some(holder.id)
        });
        let sql = "INSERT INTO checkpoints (thread_id, id, parent_id, version, source, node, changes, next, created_at, draft_id)
                   VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
        let params = params![
            thread,
            c.id,
            c.parent_id,
            c.version,
            name(&c.source),
            c.node,
            update.to_string(),
            json(&c.next)?,
            now,
            draft_id
        ];
        self.execute(sql, params).await
    }
}
