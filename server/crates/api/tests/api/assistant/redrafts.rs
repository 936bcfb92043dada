//! A redraft is shown while it is written, and is a proposal only once it is whole.

use std::sync::Arc;

use countersign_core::Role;
use countersign_store::Scope;
use reqwest::Method;
use tokio::sync::Semaphore;

use crate::app::*;

/// Each API, as the model's name and what follows `/v1` in its address.
const APIS: [(&str, &str); 3] =
    [("openai:scripted", ""), ("openai:scripted", "/responses"), ("anthropic:scripted", "")];

fn long_draft() -> String {
    format!("Quokkas \"ship\" today 😀\n{}The end.", "More words. ".repeat(30))
}

async fn speaking(engine: Engine, (model, path): (&str, &str)) -> TestApp {
    let mut app = TestApp::start(engine).await;
    let models = assistant(&format!("{}{path}", app.model.url), &[("model", model)]);
    app.restart_with(|config| config.assistant = models).await;
    app
}

/// Sends a draft back. Its redraft will stop half-way, at the gate.
async fn sent_back(app: &TestApp) -> (String, Arc<Semaphore>) {
    let (thread, [draft]) = app.paused_on([reply("Yes")]).await;
    app.model.will_say([calls(&[reply(&long_draft())])]);
    assert_eq!(app.decide(&draft, response("Longer")).await.0, 200);
    (thread, app.model.hold_next_stream())
}

async fn so_far(app: &TestApp, thread: &str) -> Value {
    app.get(&format!("/threads/{thread}/redraft")).await["content"].clone()
}

async fn first_half(app: &TestApp, thread: &str) -> String {
    let text = async || so_far(app, thread).await.as_str().filter(|text| !text.is_empty()).map(str::to_owned);
    eventually("half of the redraft", text).await
}

async fn status(api: &Api, thread: &str) -> u16 {
    Api::answer(api.request(Method::GET, &format!("/threads/{thread}/redraft"))).await.0
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_api_shows_half_a_redraft_and_proposes_only_the_whole() {
    for api in APIS {
        let app = speaking(Engine::Sqlite, api).await;
        let (thread, gate) = sent_back(&app).await;
        let watch = async {
            let half = first_half(&app, &thread).await;
            assert!(
                long_draft().starts_with(&half) && half.contains('😀') && !half.contains("The end"),
                "{half}"
            );
            assert!(app.pending(&thread).await.is_empty());
            assert!(app.item(&thread).await.status_line.unwrap().redraft_of.is_some());
            gate.add_permits(1);
        };
        tokio::join!(app.work(), watch);

        assert_eq!(app.waiting(&thread).await["action_request"]["args"]["content"], long_draft());
        assert_eq!(so_far(&app, &thread).await, Value::Null);
        let tokens = app.thread(&thread).await["tokens"].clone();
        assert_eq!([&tokens["input"], &tokens["output"]], [300, 21], "{api:?}");
        app.go_on(&thread, accept()).await;
        assert_eq!(json!(each(&json!(app.model.requests()), "stream")), json!([null, null, true, null]));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_stream_that_breaks_off_leaves_no_draft_and_is_tried_again() {
    for api in APIS {
        let app = speaking(Engine::Sqlite, api).await;
        let (thread, gate) = sent_back(&app).await;
        gate.close();
        app.work().await;
        assert!(app.pending(&thread).await.is_empty() && so_far(&app, &thread).await.is_null());
        assert!(app.thread(&thread).await["error"].as_str().unwrap().contains("broke off"), "{api:?}");

        app.model.will_say([calls(&[reply("Whole")])]);
        app.work_after(1).await;
        assert_eq!(app.waiting(&thread).await["action_request"]["args"]["content"], "Whole");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_server_whose_streams_keep_breaking_is_asked_without_one() {
    let app = TestApp::start(Engine::Sqlite).await;
    let (thread, gate) = sent_back(&app).await;
    gate.close();
    app.work().await;
    app.model.will_say([calls(&[reply(&long_draft())]), calls(&[reply("Whole")])]);
    app.model.hold_next_stream().close();
    app.work_after(1).await;
    app.work_after(60).await;
    assert_eq!(app.waiting(&thread).await["action_request"]["args"]["content"], "Whole");
    assert_eq!(json!(each(&json!(app.model.requests()), "stream")), json!([null, null, true, true, null]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_server_that_refuses_to_stream_is_not_asked_to_again() {
    let app = TestApp::start(Engine::Sqlite).await;
    let (thread, _) = app.paused_on([reply("Yes")]).await;
    let refusal = Reply::refusal(400, "Your organization must be verified to stream this model.");
    app.model.will_say([refusal, calls(&[reply("One")]), calls(&[reply("Two")])]);
    app.go_on(&thread, response("Again")).await;
    app.go_on(&thread, response("Again")).await;
    assert_eq!(app.waiting(&thread).await["action_request"]["args"]["content"], "Two");
    assert_eq!(json!(each(&json!(app.model.requests()), "stream")), json!([null, null, true, null, null]));
}

async fn half_a_redraft_is_in_no_table_obeys_access_and_goes_with_its_thread(engine: Engine) {
    let app = TestApp::start(engine).await;
    let (thread, gate) = sent_back(&app).await;
    let form = fields(&[("address", "Help <help@example.net>"), ("timezone", "UTC")]);
    let help = app.backend.mailboxes.save_mailbox(&operator(), None, &submitted(&form)).await.unwrap();
    let hal = app.person("Hal", Role::Reviewer, Scope::Only(vec![help])).await;
    let watch = async {
        first_half(&app, &thread).await;
        assert!(app.database.tables_holding("Quokkas").await.is_empty());
        assert_eq!(status(&hal, &thread).await, 404);
        app.backend.retention.erase_thread(&operator(), thread.parse().unwrap()).await.unwrap();
        assert_eq!(status(&app, &thread).await, 404);
        gate.add_permits(1);
    };
    tokio::join!(app.work(), watch);
    assert!(app.database.tables_holding("Quokkas").await.is_empty());
}

async fn each_draft_is_stored_once_and_the_model_and_the_history_still_get_it(engine: Engine) {
    let app = TestApp::start(engine).await;
    // Past the beginning that a row of the inbox shows.
    let [first, second] = ["Wombats", "Numbats"].map(|word| format!("{} {word}", long_draft()));
    let proposal = calls(&[reply(&first), ("Done", json!({"done": true}))]);
    let thread = app.receive([Reply::triage("respond"), proposal]).await;
    assert_eq!(app.database.tables_holding("Wombats").await, ["interrupts"]);

    app.model.will_say([calls(&[reply(&second)])]);
    app.go_on(&thread, response("Another animal")).await;
    assert!(app.model.requests().pop().unwrap().to_string().contains("The end. Wombats"));
    assert_eq!(app.database.tables_holding("Numbats").await, ["interrupts"]);
    let history = app.get(&format!("/threads/{thread}/history")).await.to_string();
    for draft in [first, second] {
        assert!(history.contains(&format!(r#""content":{}"#, json!(draft))), "{history}");
    }
}

on_both_databases!(
    half_a_redraft_is_in_no_table_obeys_access_and_goes_with_its_thread,
    each_draft_is_stored_once_and_the_model_and_the_history_still_get_it,
);
