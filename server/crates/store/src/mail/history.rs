//! A mailbox's earlier mail with one correspondent, and the mail that its owner has sent.

use std::collections::BTreeMap;

use countersign_core::{EmailId, MailboxId, ThreadId, ThreadStatus, Timestamp, memory::Acquaintance};
use uuid::Uuid;

use super::emails::{BEGINNINGS, beginning};
use crate::{List, Result, Row, Snapshot, StoredEmail, Tx, params, record};

record! {
    /// A thread in which an address wrote or was written to.
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct ThreadWith {
        pub id: ThreadId,
        pub subject: String,
        pub status: ThreadStatus,
        /// The date of its latest mail with that address.
        pub seen_at: Timestamp,
    }
}

impl Snapshot {
    /// The latest threads with this address, in lower case, newest first. `among` narrows them.
    pub async fn latest_threads_with(
        &mut self,
        (mailbox, address): (MailboxId, &str),
        among: Option<&[ThreadId]>,
        limit: u32,
    ) -> Result<Vec<ThreadWith>> {
        let from = "thread_addresses a JOIN threads t ON t.id = a.thread_id";
        let list = List::new("t.id, t.subject, t.status, a.seen_at", from, "TRUE")
            .and("a.mailbox_id = ?", Some(mailbox))
            .and("a.address = ?", Some(address));
        let list = among.into_iter().fold(list, |list, ids| list.among("a.thread_id", ids));
        list.top(self, "a.seen_at DESC", limit, ThreadWith::from_row).await
    }

    /// The latest threads with this address, each with a stamp that changes whenever the thread does.
    pub async fn latest_stamps_with(
        &mut self,
        (mailbox, address): (MailboxId, &str),
        limit: u32,
    ) -> Result<Vec<(ThreadId, Uuid)>> {
        let columns = "a.thread_id, coalesce((SELECT stamp FROM inbox WHERE thread_id = a.thread_id LIMIT 1), a.thread_id) AS stamp";
        let list = List::new(columns, "thread_addresses a", "TRUE")
            .and("a.mailbox_id = ?", Some(mailbox))
            .and("a.address = ?", Some(address));
        list.top(self, "a.seen_at DESC", limit, |row| Ok((row.get("thread_id")?, row.get("stamp")?))).await
    }

    /// For each of these threads that this transaction can see, the emails that are in Trash.
    pub async fn trashed_in(&mut self, threads: &[ThreadId]) -> Result<BTreeMap<ThreadId, Vec<EmailId>>> {
        let list =
            List::new("id, trashed", "threads", "TRUE").among("id", threads).within(self, "mailbox_id");
        Ok(list
            .every(self, "id", |row| Ok((row.get("id")?, row.json("trashed")?)))
            .await?
            .into_iter()
            .collect())
    }

    /// Of these threads, those that have anything in the outbox.
    pub async fn with_outgoing(&mut self, threads: &[ThreadId]) -> Result<Vec<ThreadId>> {
        let list = List::new("DISTINCT thread_id", "outbox", "TRUE").among("thread_id", threads);
        list.every(self, "thread_id", |row| row.get("thread_id")).await
    }

    /// The latest emails of each of these threads, in no order and perhaps cut.
    pub async fn emails_in(&mut self, threads: &[ThreadId], of_each: u32) -> Result<Vec<StoredEmail>> {
        let ids = "SELECT id FROM emails WHERE thread_id = wanted ORDER BY id";
        // It is worked out once for each thread, and starts a range of the index.
        let earliest = format!("coalesce(({ids} DESC LIMIT 1 OFFSET {}), ({ids} LIMIT 1))", of_each - 1);
        let around = |threads: &str| {
            format!(
                "SELECT {BEGINNINGS} FROM ({threads}) t CROSS JOIN emails WHERE thread_id = wanted AND id >= {earliest}"
            )
        };
        List::new("id AS wanted", "threads", "TRUE")
            .among("id", threads)
            .inside(self, around, beginning)
            .await
    }

    /// `address` is in lower case. Threads are counted up to 1,000.
    pub async fn acquaintance(&mut self, mailbox: MailboxId, address: &str) -> Result<Acquaintance> {
        let sql = "SELECT (SELECT count(*) FROM (SELECT 1 FROM thread_addresses WHERE mailbox_id = $1 AND address = $2 LIMIT 1000) a) AS threads,
                          coalesce((SELECT written_to FROM correspondents WHERE mailbox_id = $1 AND address = $2), 0) AS written_to";
        let read =
            |row: &Row| Ok(Acquaintance { threads: row.get("threads")?, written_to: row.get("written_to")? });
        Ok(self.first(sql, params![mailbox, address], read).await?.unwrap_or_default())
    }

    /// The latest of the owner's own emails to have been stored, perhaps cut.
    pub async fn sent_mail(&mut self, mailbox: MailboxId, limit: u32) -> Result<Vec<StoredEmail>> {
        let sql = format!(
            "SELECT {BEGINNINGS} FROM emails WHERE id IN
             (SELECT email_id FROM sent_mail WHERE mailbox_id = $1 ORDER BY email_id DESC LIMIT {limit})"
        );
        self.all(&sql, params![mailbox], beginning).await
    }
}

impl Tx {
    /// Records that the owner wrote this email, and says whether that is news.
    pub async fn note_sent_mail(&mut self, mailbox: MailboxId, email: EmailId) -> Result<bool> {
        let sql = "INSERT INTO sent_mail (email_id, mailbox_id) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        Ok(self.affected(sql, params![email, mailbox]).await? > 0)
    }
}
