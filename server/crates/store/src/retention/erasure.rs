//! Deleting a thread, taking its words out of rows that stay, and the tombstones that it leaves.

use countersign_core::{AccountId, MailboxId, ThreadId, Timestamp};
use countersign_graph::Checkpoint;
use uuid::Uuid;

use crate::{Batch, FileUser, List, Result, Row, Snapshot, Thread, Tx, engine::sql::LOCK, params};

/// Holds for a thread that waits for nobody, and in which nothing has happened since the time `$2`.
fn idle_condition(thread: &str) -> String {
    format!(
        "{thread}.status = 'idle' AND {thread}.created_at < $2
         AND NOT EXISTS (SELECT 1 FROM inbox i WHERE i.thread_id = {thread}.id AND i.view_name IN ('review', 'snoozed', 'waiting'))
         AND NOT EXISTS (SELECT 1 FROM audit_events a WHERE a.thread_id = {thread}.id AND a.at >= $2)
         AND NOT EXISTS (SELECT 1 FROM checkpoints c WHERE c.thread_id = {thread}.id AND c.created_at >= $2)
         AND NOT EXISTS (SELECT 1 FROM comments m WHERE m.thread_id = {thread}.id AND m.created_at >= $2)"
    )
}

impl Snapshot {
    /// The threads that have been idle since then, as has every task that read them. Each comes with whether it is a task.
    pub async fn expired(&mut self, mailbox: MailboxId, since: Timestamp) -> Result<Vec<(ThreadId, bool)>> {
        let sql = format!(
            "SELECT t.id, t.graph FROM threads t WHERE t.mailbox_id = $1 AND {} AND NOT EXISTS (SELECT 1 FROM loans l
             JOIN threads b ON b.id = l.borrower_id WHERE l.lender_id = t.id AND b.graph = $3 AND NOT ({})) ORDER BY t.id",
            idle_condition("t"),
            idle_condition("b")
        );
        let read = |row: &Row| Ok((row.get("id")?, row.get::<String>("graph")? == Thread::TASK_GRAPH));
        self.all(&sql, params![mailbox, since, Thread::TASK_GRAPH], read).await
    }

    pub async fn has_rested(&mut self, thread: ThreadId, since: Timestamp) -> Result<bool> {
        let sql = format!("SELECT t.id FROM threads t WHERE t.id = $1 AND {}", idle_condition("t"));
        self.any(&sql, params![thread, since]).await
    }

    /// The threads that are still to be erased, each with the id and name of who asked.
    pub async fn erasure_queue(&mut self) -> Result<Vec<(ThreadId, AccountId, String)>> {
        let sql = "SELECT * FROM erasure_queue ORDER BY thread_id";
        self.all(sql, params![], |row| Ok((row.get("thread_id")?, row.get("actor_id")?, row.get("actor")?)))
            .await
    }

    pub async fn has_tombstone(&mut self, mailbox: MailboxId, any_of: &[String]) -> Result<bool> {
        let list = List::new("hash", "tombstones", "TRUE").and("mailbox_id = ?", Some(mailbox));
        Ok(list.among("hash", any_of).count(self).await? > 0)
    }
}

impl Tx {
    pub async fn queue_erasure(&mut self, thread: ThreadId, actor_id: AccountId, actor: &str) -> Result<()> {
        let sql = "INSERT INTO erasure_queue (thread_id, actor_id, actor) SELECT id, $2, $3 FROM threads WHERE id = $1
                   ON CONFLICT DO NOTHING";
        self.execute(sql, params![thread, actor_id, actor]).await
    }

    pub async fn add_tombstone(&mut self, mailbox: MailboxId, hash: &str) -> Result<()> {
        let sql = "INSERT INTO tombstones (mailbox_id, hash) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        self.execute(sql, params![mailbox, hash]).await
    }

    /// Deletes a thread with all its rows, the files that nothing else uses, and the text of its audit events. Its meetings stay
    /// in the built-in calendar under the title `untitled`.
    pub async fn delete_thread(&mut self, thread: &Thread, untitled: &str) -> Result<()> {
        self.keep_usage(thread).await?;
        let sql = "UPDATE calendar_events SET title = $2 WHERE outbox_id IN (SELECT id FROM outbox WHERE thread_id = $1)";
        self.execute(sql, params![thread.id, untitled]).await?;
        let files = self.files_used_by(FileUser::Thread(thread.id)).await?;
        self.execute("DELETE FROM threads WHERE id = $1", params![thread.id]).await?;
        self.delete_if_unused(&files).await?;
        // Last, as saving a lesson writes such text without the thread's lock, and the deletion has waited for that.
        let sql =
            "DELETE FROM audit_texts WHERE event_id IN (SELECT id FROM audit_events WHERE thread_id = $1)";
        self.execute(sql, params![thread.id]).await
    }

    /// Replaces words in the flags of every meeting that was proposed in a mailbox.
    pub async fn reword_meeting_flags(&mut self, mailbox: MailboxId, old: &str, new: &str) -> Result<()> {
        let as_stored =
            |words: &str| serde_json::to_string(words).map(|json| json[1..json.len() - 1].to_owned());
        let sql = "UPDATE interrupts SET flags = replace(flags, $2, $3)
                   WHERE mailbox_id = $1 AND framing IS NOT NULL AND replace(flags, $2, $3) <> flags";
        let (old, new) = (as_stored(old)?, as_stored(new)?);
        self.execute(sql, params![mailbox, old, new]).await
    }

    /// Saves a checkpoint's update. A run in flight holds the old one, so it is fenced and starts again from the head.
    pub async fn reword_checkpoint(
        &mut self,
        thread: ThreadId,
        c: &Checkpoint,
        now: Timestamp,
    ) -> Result<()> {
        let sql = "UPDATE checkpoints SET changes = $3, draft_id = NULL WHERE thread_id = $1 AND id = $2";
        self.execute(sql, params![thread, c.id, c.update.to_string()]).await?;
        let sql = "UPDATE runs SET state = 'queued', attempt = attempt + 1, due_at = $2 WHERE thread_id = $1 AND state = 'running'";
        self.execute(sql, params![thread, now]).await
    }

    /// Replaces triage's reason, and leaves the thread where it is in each view.
    pub async fn reword_reason(&mut self, thread: ThreadId, reason: &str) -> Result<()> {
        self.execute("UPDATE threads SET reasoning = $2 WHERE id = $1", params![thread, reason]).await?;
        let sql = "UPDATE inbox SET gist = CASE WHEN view_name = 'filtered' THEN $2 ELSE gist END, stamp = $3 WHERE thread_id = $1";
        self.execute(sql, params![thread, reason, Uuid::now_v7()]).await
    }

    /// Everyone's latest batch.
    pub async fn lock_batches(&mut self) -> Result<Vec<(AccountId, Batch)>> {
        let lock = self.on_postgres(LOCK);
        let sql = format!("SELECT * FROM batches WHERE batch <> 'null' ORDER BY account_id{lock}");
        self.all(&sql, params![], |row| Ok((row.get("account_id")?, row.json("batch")?))).await
    }
}
