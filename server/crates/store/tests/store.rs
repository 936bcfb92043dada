//! What the database itself must guarantee. The backend's tests run every other statement.
#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

use countersign_core::*;
use countersign_store::*;
use countersign_testkit::{Database, Engine, on_both_databases};
use serde_json::{Value, json};
use uuid::Uuid;

const ALL: Paging = Paging { after: None, limit: 100 };

async fn open(engine: Engine) -> (Database, Store) {
    let database = Database::new(engine).await;
    let store = Store::open(&database.url).await.unwrap();
    (database, store)
}

async fn add_thread(store: &Store, subject: &str, body: &str) -> Thread {
    let mailbox_id = store.mailbox("default", Timestamp(0)).await.unwrap();
    let thread = Thread {
        id: ThreadId::generate(),
        mailbox_id,
        graph: "g".into(),
        status: ThreadStatus::Busy,
        head_id: Uuid::now_v7(),
        finished: false,
        pause_id: None,
        turn_at: Timestamp(1),
        written_at: None,
        email_id: EmailId::generate(),
        turn_id: Uuid::now_v7(),
        classification: None,
        reasoning: String::new(),
        dismissed_by: None,
        priority: Default::default(),
        labels: Vec::new(),
        is_labelled_by_hand: false,
        sender: "Bo".into(),
        subject: subject.into(),
        preview: String::new(),
        snoozed_until: None,
        trashed: Vec::new(),
        assignee_id: None,
        escalated_turn: None,
        created_at: Timestamp(1),
    };
    let email = Email { subject: subject.into(), body: body.into(), ..Email::default() };
    let email = StoredEmail {
        is_cut: false,
        id: EmailId::generate(),
        mailbox_id,
        thread_id: thread.id,
        email,
        received_at: Timestamp(1),
    };
    let mut tx = store.write().await.unwrap();
    tx.add_thread(&thread).await.unwrap();
    tx.add_email(&email, &email.id.to_string(), None, false).await.unwrap();
    tx.commit().await.unwrap();
    thread
}

async fn claim(store: &Store, now: i64) -> Option<Run> {
    let mut tx = store.write().await.unwrap();
    let run = tx.claim_runs(false, 1, Timestamp(now), Timestamp(now + 100)).await.unwrap().pop();
    tx.commit().await.unwrap();
    run
}

async fn queue(store: &Store, urgent: bool) -> ThreadId {
    let thread = add_thread(store, "", "").await;
    let mut tx = store.write().await.unwrap();
    tx.queue_run(&thread, urgent, Timestamp(0), None).await.unwrap();
    tx.commit().await.unwrap();
    thread.id
}

async fn each_run_is_claimed_by_one_worker_and_urgent_ones_first(engine: Engine) {
    let (_database, store) = open(engine).await;
    for _ in 0..6 {
        queue(&store, false).await;
    }
    let urgent = queue(&store, true).await;
    assert_eq!(claim(&store, 0).await.unwrap().thread_id, urgent);

    let mut workers = tokio::task::JoinSet::new();
    for store in vec![store.clone(); 9] {
        workers.spawn(async move { claim(&store, 0).await });
    }
    let claimed: Vec<Uuid> = workers.join_all().await.into_iter().flatten().map(|run| run.id).collect();
    assert_eq!((claimed.len(), claimed.iter().collect::<std::collections::HashSet<_>>().len()), (6, 6));
}

async fn a_lease_that_ran_out_passes_on_and_fences_its_old_holder(engine: Engine) {
    let (_database, store) = open(engine).await;
    queue(&store, false).await;
    let first = claim(&store, 0).await.unwrap();
    let mut tx = store.write().await.unwrap();
    tx.renew_run(&first, Timestamp(200)).await.unwrap();
    tx.commit().await.unwrap();
    assert_eq!(claim(&store, 199).await, None);

    let second = claim(&store, 200).await.unwrap();
    let mut tx = store.write().await.unwrap();
    assert!(!tx.save_run(&first).await.unwrap());
    assert!(tx.save_run(&second).await.unwrap());
}

async fn search_finds_addresses_accents_and_unspaced_scripts(engine: Engine) {
    let (_database, store) = open(engine).await;
    add_thread(
        &store,
        "Straße in Łódź",
        "INV 2231 for O’Brien. Ask Zoë (jo.ann+x@mail.example.org). 来週の請求書です。ＰＤＦ版 회의는 Ёлка",
    )
    .await;
    add_thread(&store, "Other", "jo@example.net, ann@example.org. 請う 求める").await;
    add_thread(
        &store,
        "Huge",
        &(0..200_000).map(|number| format!("w{number}.{number} ")).collect::<String>(),
    )
    .await;
    let mut db = store.read().await.unwrap();
    for (found, searches) in [
        (
            1,
            "inv-2231|obrien|o'brien|strasse|LODZ|zoe|zoe\u{308}|jo.ann+x@mail.example.org|<jo@example.net>|@mail.exam|請求|請求書|書|の請|pdf|회의|ёлка|stra zo|w7.7",
        ),
        (2, "example.org|請|jo"),
        (0, "jo@example.org|求請|trasse|zoe other|NOT|\"|*|zoe OR other|terms:q|'&!q:*"),
    ] {
        for search in searches.split('|') {
            assert_eq!(db.threads(None, search, ALL).await.unwrap().total, found, "{search}");
        }
    }
}

async fn text_is_stored_and_searched_as_text(engine: Engine) {
    let (_database, store) = open(engine).await;
    let odd = add_thread(&store, "'; DROP TABLE threads; -- 100%\0 ÉTÉ", "under_score 請求書").await;
    add_thread(&store, "100 percent", "underXscore").await;
    let mut db = store.read().await.unwrap();
    assert_eq!(
        db.thread_detail(odd.id).await.unwrap().unwrap().thread.subject,
        "'; DROP TABLE threads; -- 100% ÉTÉ"
    );
    for (search, found) in [
        ("100%", 2),
        ("100", 2),
        ("UNDER_score", 1),
        ("été 請求", 1),
        ("'; drop", 1),
        ("\\", 0),
        ("été percent", 0),
    ] {
        assert_eq!(db.threads(None, search, ALL).await.unwrap().total, found, "{search}");
    }
}

async fn paging_by_key_meets_each_row_once_while_rows_arrive(engine: Engine) {
    let (_database, store) = open(engine).await;
    let mut wanted = Vec::new();
    for _ in 0..6 {
        wanted.insert(0, add_thread(&store, "", "").await.id);
    }
    let (mut seen, mut after) = (Vec::new(), None);
    for _ in 0..3 {
        let page = store.read().await.unwrap().threads(None, "", Paging { after, limit: 2 }).await.unwrap();
        seen.extend(page.items.iter().map(|thread| thread.id));
        after = page.next;
        add_thread(&store, "", "").await;
    }
    assert_eq!((seen, after), (wanted, None));
}

async fn audit_events_cannot_be_changed_but_their_text_can_be_erased(engine: Engine) {
    let (database, store) = open(engine).await;
    let event = AuditEvent {
        facts: None,
        id: Uuid::now_v7(),
        at: Timestamp(1),
        event: Event::Edit,
        actor_id: None,
        actor: "Bo".into(),
        mailbox_id: None,
        thread_id: None,
        interrupt_id: None,
        message_id: None,
        proposed: json!({"z": "\0", "a": 1}),
        outcome: Value::Null,
    };
    let mut tx = store.write().await.unwrap();
    tx.audit(&event).await.unwrap();
    tx.commit().await.unwrap();
    let stored = async || {
        store
            .read()
            .await
            .unwrap()
            .audit_log(&Default::default(), false, ALL)
            .await
            .unwrap()
            .0
            .remove(0)
            .event
    };
    assert_eq!(stored().await.proposed.to_string(), r#"{"z":"\u0000","a":1}"#);

    database.tamper("DELETE FROM audit_texts").await.unwrap();
    for sql in ["UPDATE audit_events SET actor = 'Al'", "DELETE FROM audit_events"] {
        assert!(database.tamper(sql).await.unwrap_err().to_string().contains("append-only"));
    }
    assert_eq!(stored().await, AuditEvent { proposed: Value::Null, ..event });
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_postgres_no_writer_waits_for_a_running_total() {
    let (_database, store) = open(Engine::Postgres).await;
    let list = async |thread: &Thread, view: View| {
        let row = Listing {
            view,
            sort_key: thread.id.0,
            kind: ItemKind::Closed,
            gist: String::new(),
            since: Timestamp(1),
            written_at: None,
            card: None,
            flags: Vec::new(),
        };
        let mut tx = store.write().await.unwrap();
        tx.replace_listings(thread, &[row]).await.unwrap();
        tx
    };
    let (one, two) = (add_thread(&store, "", "").await, add_thread(&store, "", "").await);
    list(&one, View::Done).await.commit().await.unwrap();
    list(&two, View::Filtered).await.commit().await.unwrap();
    // Each takes from the view that the other adds to, while the other is open.
    let (first, second) = (list(&one, View::Filtered).await, list(&two, View::Done).await);
    first.commit().await.unwrap();
    drop(second);
    assert_eq!(store.read().await.unwrap().listing_counts().await.unwrap(), [(View::Filtered, 2)]);
}

async fn processes_that_start_together_migrate_once(engine: Engine) {
    let database = Database::new(engine).await;
    let (a, b, c) =
        tokio::join!(Store::open(&database.url), Store::open(&database.url), Store::open(&database.url));
    let thread = add_thread(&a.unwrap(), "", "").await;
    for store in [b.unwrap(), c.unwrap()] {
        assert_eq!(store.mailbox("default", Timestamp(0)).await.unwrap(), thread.mailbox_id);
    }
}

async fn a_database_from_a_newer_version_is_refused(engine: Engine) {
    let (database, _store) = open(engine).await;
    let sql = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
               SELECT 9999, description, success, checksum, 0 FROM _sqlx_migrations LIMIT 1";
    database.tamper(sql).await.unwrap();
    assert!(matches!(Store::open(&database.url).await, Err(StoreError::Newer)));
}

async fn a_second_server_is_refused_on_sqlite_and_hears_commits_on_postgres(engine: Engine) {
    let (database, first) = open(engine).await;
    let second = Store::open(&database.url).await.unwrap();
    let lock = first.become_only_server().await.unwrap();
    if engine == Engine::Sqlite {
        assert!(matches!(second.become_only_server().await, Err(StoreError::InUse(_))));
        // The first try is made before the lock is let go, as happens just after a kill.
        let (taken, ()) = tokio::join!(biased; second.become_only_server(), async { drop(lock) });
        assert!(taken.unwrap().is_some());
    } else {
        let changes = second.changes();
        add_thread(&first, "", "").await;
        countersign_testkit::eventually("the hint", async || changes.has_changed().unwrap().then_some(()))
            .await;
    }
}

/// Saves a choice, and then commits it or not.
async fn choose(store: &Store, name: &str, keeps: bool) -> Result<()> {
    let mut tx = store.write().await?;
    tx.save_settings(
        name,
        &StoredSettings { fields: [(name.to_owned(), String::new())].into(), secrets: None },
    )
    .await?;
    if keeps { tx.commit().await } else { Ok(()) }
}

async fn is_chosen(store: &Store, name: &str) -> bool {
    !store.read().await.unwrap().stored_settings(name).await.unwrap().fields.is_empty()
}

async fn of_many_at_once_each_is_kept_or_dropped_by_itself_and_kept_when_answered(engine: Engine) {
    let (database, store) = open(engine).await;
    let other = Store::open(&database.url).await.unwrap();
    let attempts = (0..60).map(|nth| {
        // Some come from what stands for another process.
        let (store, other) = (if nth % 7 == 0 { other.clone() } else { store.clone() }, other.clone());
        tokio::spawn(async move {
            choose(&store, &nth.to_string(), nth % 3 != 0).await.unwrap();
            assert_eq!(is_chosen(&other, &nth.to_string()).await, nth % 3 != 0, "{nth}");
        })
    });
    for attempt in attempts.collect::<Vec<_>>() {
        attempt.await.unwrap();
    }
    for nth in 0..60 {
        assert_eq!(is_chosen(&store, &nth.to_string()).await, nth % 3 != 0, "{nth}");
    }
}

#[tokio::test]
async fn when_sqlite_ends_a_shared_commit_all_in_it_are_told_and_none_is_kept() {
    let (database, store) = open(Engine::Sqlite).await;
    // As a full disk can, this rolls back more than its own statement.
    let trap = "CREATE TRIGGER trap BEFORE INSERT ON choices WHEN new.name = 'trap' BEGIN SELECT RAISE(ROLLBACK, 'trapped'); END";
    database.tamper(trap).await.unwrap();
    let heedless = async {
        let mut tx = store.write().await?;
        assert!(tx.save_settings("trap", &StoredSettings::default()).await.is_err());
        tx.save_settings(
            "after",
            &StoredSettings { fields: [(String::new(), String::new())].into(), secrets: None },
        )
        .await?;
        tx.commit().await
    };
    let (before, during, later) =
        tokio::join!(choose(&store, "before", true), heedless, choose(&store, "later", true));
    assert_eq!([before.is_ok(), during.is_ok(), later.is_ok()], [false, false, true]);
    for (name, is_kept) in [("before", false), ("after", false), ("later", true)] {
        assert_eq!(is_chosen(&store, name).await, is_kept, "{name}");
    }
}

async fn the_latest_emails_of_each_thread_are_read_and_no_others(engine: Engine) {
    let (_database, store) = open(engine).await;
    let (long, short) = (add_thread(&store, "", "0").await, add_thread(&store, "", "only").await);
    add_thread(&store, "", "elsewhere").await;
    let mut tx = store.write().await.unwrap();
    let first = tx.emails_of(long.id).await.unwrap().remove(0);
    for body in ["1", "2", "3"] {
        let email = Email { body: body.into(), ..Email::default() };
        let later = StoredEmail { id: EmailId::generate(), email, ..first.clone() };
        tx.add_email(&later, body, None, false).await.unwrap();
    }
    let found = tx.emails_in(&[long.id, short.id], 2).await.unwrap();
    let mut bodies: Vec<String> = found.into_iter().map(|stored| stored.email.body).collect();
    bodies.sort();
    assert_eq!(bodies, ["2", "3", "only"]);
}

on_both_databases!(
    the_latest_emails_of_each_thread_are_read_and_no_others,
    of_many_at_once_each_is_kept_or_dropped_by_itself_and_kept_when_answered,
    each_run_is_claimed_by_one_worker_and_urgent_ones_first,
    a_lease_that_ran_out_passes_on_and_fences_its_old_holder,
    text_is_stored_and_searched_as_text,
    search_finds_addresses_accents_and_unspaced_scripts,
    paging_by_key_meets_each_row_once_while_rows_arrive,
    audit_events_cannot_be_changed_but_their_text_can_be_erased,
    processes_that_start_together_migrate_once,
    a_database_from_a_newer_version_is_refused,
    a_second_server_is_refused_on_sqlite_and_hears_commits_on_postgres,
);
