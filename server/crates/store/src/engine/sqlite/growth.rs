//! A statement's work must not grow with rows that it has no use for. Work is counted in the steps of SQLite's
//! virtual machine, which are the same on every computer.

use std::cell::Cell;

use countersign_core::{AccountId, InboxRoute, MailboxId, ThreadId, Timestamp, View};
use countersign_testkit::{Database, Engine};
use rusqlite::{Statement, StatementStatus};
use uuid::Uuid;

use crate::{AuditFilter, Paging, Store, Tx, params};

thread_local! {
    static STEPS: Cell<i32> = const { Cell::new(0) };
}

pub(super) fn count(statement: &Statement) {
    STEPS.set(STEPS.get() + statement.reset_status(StatementStatus::VmStep));
}

/// `fill` reads from `numbers`, which has first few rows and then many.
async fn assert_flat(fill: &str, work: impl AsyncFn(&mut Tx)) {
    let mut steps = Vec::new();
    for rows in [50_i64, 1000] {
        let database = Database::new(Engine::Sqlite).await;
        let store = Store::open(&database.url).await.unwrap();
        let mut tx = store.write().await.unwrap();
        let mailboxes = "INSERT INTO mailboxes (id, name, created_at) VALUES (zeroblob(16), 'a', 0), (randomblob(16), 'b', 0)";
        tx.execute(mailboxes, params![]).await.unwrap();
        // Nothing is committed, so the rows need no other parents.
        tx.execute("PRAGMA defer_foreign_keys = ON", params![]).await.unwrap();
        let numbers =
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < $1)";
        tx.execute(&format!("{numbers} {fill}"), params![rows]).await.unwrap();
        STEPS.set(0);
        work(&mut tx).await;
        steps.push(STEPS.get());
    }
    assert!(steps[0] > 0 && steps[1] < 2 * steps[0], "steps for few rows and for many: {steps:?}");
}

#[tokio::test]
async fn claiming_a_run_does_not_read_the_backlog() {
    let fill =
        "INSERT INTO runs (id, mailbox_id, thread_id, priority, state, due_at, attempt, steps, failures)
                SELECT randomblob(16), zeroblob(16), randomblob(16), 1, 'queued', n, 0, 0, 0 FROM numbers";
    assert_flat(fill, async |tx| {
        assert!(tx.claim_runs(false, 1, Timestamp(5000), Timestamp(6000)).await.unwrap().len() == 1);
    })
    .await;
}

#[tokio::test]
async fn claiming_a_message_does_not_read_the_backlog_of_a_busy_mailbox() {
    let fill = "INSERT INTO outbox (id, mailbox_id, thread_id, interrupt_id, sender, recipients, message_id, state, claimed,
                                    in_doubt, due_at, attempt, failures, refused, updated_at, bytes)
                SELECT randomblob(16), zeroblob(16), randomblob(16), randomblob(16), '', '[]', '', 'queued', FALSE,
                       FALSE, n, 0, 0, '[]', 0, x'' FROM numbers";
    assert_flat(fill, async |tx| {
        let busy = MailboxId(Uuid::nil());
        assert_eq!(tx.next_outgoing_due(&[]).await.unwrap(), Some(Timestamp(1)));
        assert_eq!(tx.next_outgoing_due(&[busy]).await.unwrap(), None);
        assert_eq!(tx.lock_thread_with_outgoing_due(Timestamp(5000), &[busy]).await.unwrap(), None);
    })
    .await;
}

#[tokio::test]
async fn a_senders_past_decisions_are_found_without_reading_the_others() {
    let fill = "INSERT INTO precedents (id, mailbox_id, thread_id, sender, at, label, precedent)
                SELECT randomblob(16), zeroblob(16), randomblob(16), 'other@example.org', n, 'ignore', '' FROM numbers";
    assert_flat(fill, async |tx| {
        assert_eq!(tx.precedents(MailboxId(Uuid::nil()), Some("new@example.org"), 20).await.unwrap(), []);
    })
    .await;
}

#[tokio::test]
async fn looking_for_a_reminder_does_not_read_the_finished_threads() {
    let fill = "INSERT INTO threads (id, mailbox_id, graph, status, head_id, finished, reasoning, sender, subject, preview,
                                     created_at, email_id, turn_id, turn_at)
                SELECT randomblob(16), zeroblob(16), '', 'idle', x'', TRUE, '', '', '', '', n, x'', x'', n FROM numbers";
    assert_flat(fill, async |tx| assert_eq!(tx.next_to_follow_up(Timestamp(5000)).await.unwrap(), None))
        .await;
}

#[tokio::test]
async fn a_search_that_finds_nothing_does_not_read_its_view() {
    let fill = "INSERT INTO inbox (thread_id, mailbox_id, view_name, sort_key, kind, gist, since, flags, stamp)
                SELECT randomblob(16), zeroblob(16), 'done', randomblob(16), 'closed', '', n, '[]', zeroblob(16) FROM numbers";
    assert_flat(fill, async |tx| {
        let route = InboxRoute { search: "zyzzyva".to_owned(), ..InboxRoute::of(View::Done, None) };
        assert_eq!(tx.listings(&route, AccountId(Uuid::nil()), 50).await.unwrap().0, []);
    })
    .await;
}

#[tokio::test]
async fn a_threads_events_are_found_without_reading_the_rest_of_its_mailbox() {
    let fill = "INSERT INTO audit_events (id, mailbox_id, thread_id, actor, event, at)
                SELECT randomblob(16), zeroblob(16), randomblob(16), 'Bo', 'accept', n FROM numbers";
    assert_flat(fill, async |tx| {
        let (mailbox, thread) = (Some(MailboxId(Uuid::nil())), Some(ThreadId(Uuid::nil())));
        let filter = AuditFilter { mailbox, thread, ..AuditFilter::default() };
        assert_eq!(tx.audit_count(&filter).await.unwrap(), 0);
    })
    .await;
}

#[tokio::test]
async fn counting_a_decision_does_not_read_the_undos_of_other_threads() {
    let fill = "INSERT INTO audit_events (id, thread_id, interrupt_id, actor, event, at)
                SELECT randomblob(16), randomblob(16), randomblob(16), 'Bo', iif(n <= 10, 'accept', 'undo'), n FROM numbers";
    assert_flat(fill, async |tx| {
        let (counted, _) = tx.counted_events(Timestamp(0), Paging { after: None, limit: 100 }).await.unwrap();
        assert_eq!(counted.len(), 10);
    })
    .await;
}

#[tokio::test]
async fn the_counts_beside_the_queue_do_not_read_the_queue() {
    let fill = "INSERT INTO inbox (thread_id, mailbox_id, view_name, sort_key, kind, gist, since, flags, stamp)
                SELECT randomblob(16), zeroblob(16), 'review', randomblob(16), iif(n = 1, 'failed', 'reply'), '', n, '[]', zeroblob(16) FROM numbers";
    assert_flat(fill, async |tx| {
        assert_eq!(tx.count_failed_threads().await.unwrap(), 1);
        assert_eq!(tx.assigned_counts().await.unwrap(), []);
    })
    .await;
}
