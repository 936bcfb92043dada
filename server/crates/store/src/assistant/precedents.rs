//! Past decisions, and the two queues that lead from a decision to a precedent and on to a lesson.

use countersign_core::{InterruptId, MailboxId, ThreadId, Timestamp, memory::Precedent};
use uuid::Uuid;

use crate::{List, Result, Snapshot, Tx, json, params};

/// Lists precedents, without those whose lesson is switched off. One lesson on triage stands for all its repeats.
fn in_use(columns: &'static str, mailbox: MailboxId, sender: Option<&str>) -> List {
    // The first test is made once, and most often spares the second for each row.
    let is_on = "(NOT EXISTS (SELECT 1 FROM lessons WHERE is_off = TRUE)
         OR NOT EXISTS (SELECT 1 FROM lessons l JOIN precedents q ON q.id = l.id WHERE l.is_off = TRUE AND (l.id = p.id
         OR (l.kind = 'triage' AND q.mailbox_id = p.mailbox_id AND q.sender = p.sender AND q.label = p.label))))";
    List::new(columns, "precedents p", is_on)
        .and("p.mailbox_id = ?", Some(mailbox))
        .and("p.sender = ?", sender)
}

const NEWEST_FIRST: &str = "p.at DESC, p.id DESC";

impl Snapshot {
    /// The precedents in use, newest first.
    pub async fn precedents(
        &mut self,
        mailbox: MailboxId,
        sender: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Precedent>> {
        in_use("p.precedent", mailbox, sender)
            .top(self, NEWEST_FIRST, limit, |row| row.json("precedent"))
            .await
    }

    pub async fn precedent_ids(&mut self, mailbox: MailboxId, limit: u32) -> Result<Vec<Uuid>> {
        in_use("p.id", mailbox, None).top(self, NEWEST_FIRST, limit, |row| row.get("id")).await
    }

    pub async fn precedent(&mut self, id: Uuid) -> Result<Option<Precedent>> {
        let sql = "SELECT precedent FROM precedents WHERE id = $1";
        self.first(sql, params![id], |row| row.json("precedent")).await
    }

    /// Oldest first, and without the approvals that are still being carried out.
    pub async fn due_to_study(&mut self, now: Timestamp, limit: u32) -> Result<Vec<(ThreadId, InterruptId)>> {
        let is_over = "NOT EXISTS (SELECT 1 FROM outbox o WHERE o.interrupt_id = i.id AND o.state IN ('held', 'queued', 'sending'))";
        let list = List::new("i.thread_id, i.id", "interrupts i", is_over).and("i.study_at <= ?", Some(now));
        list.top(self, "i.study_at, i.id", limit, |row| Ok((row.get("thread_id")?, row.get("id")?))).await
    }

    pub async fn next_to_learn(&mut self, now: Timestamp) -> Result<Option<Precedent>> {
        let sql = "SELECT precedent FROM precedents WHERE learn_at <= $1 ORDER BY learn_at, id LIMIT 1";
        self.first(sql, params![now], |row| row.json("precedent")).await
    }
}

impl Tx {
    pub async fn study_again(&mut self, id: InterruptId, at: Option<Timestamp>) -> Result<()> {
        self.execute("UPDATE interrupts SET study_at = $2 WHERE id = $1", params![id, at]).await
    }

    /// Puts the next try off, if it is due by `now`, and says whether it was. So one server gets it.
    pub async fn learn_again(&mut self, id: Uuid, now: Timestamp, at: Option<Timestamp>) -> Result<bool> {
        let sql = "UPDATE precedents SET learn_at = $3 WHERE id = $1 AND learn_at <= $2";
        Ok(self.affected(sql, params![id, now, at]).await? == 1)
    }

    pub async fn add_precedent(
        &mut self,
        mailbox: MailboxId,
        p: &Precedent,
        learn_at: Option<Timestamp>,
    ) -> Result<()> {
        let sql = "INSERT INTO precedents (id, mailbox_id, thread_id, sender, at, precedent, learn_at, label) VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT DO NOTHING";
        let params = params![p.id, mailbox, p.thread, p.sender, p.at, json(p)?, learn_at, p.label.name()];
        self.execute(sql, params).await
    }

    /// Its lesson goes with it.
    pub async fn remove_precedent(&mut self, id: Uuid) -> Result<()> {
        self.execute("DELETE FROM precedents WHERE id = $1", params![id]).await
    }
}
