//! `countersign demo`: sample mail that goes through the real graph, with no canned drafts.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use anyhow::{Context, Result};
use chrono::{Days, NaiveTime, TimeDelta, TimeZone, Weekday};
use countersign_assistant::Clock;
use countersign_backend::{
    Actor, Backend, Config, SystemClock, agents::requests::Repeat, mail::intake::Intake, models::ModelSet,
    people::access::Access, review::DecisionRequest,
};
use countersign_core::{Decision, Role, Timestamp, Timing};
use countersign_store::{Purpose, Scope};

use super::serve;
use crate::settings::Settings;

const OWNER: &str = "Sam Lee <sam@example.com>";

/// What Sam has already done about an email.
enum Step {
    Accept,
    Ignore,
    Say(&'static str),
    /// Sends the reply with a file of this name and text, and asks for a reminder in two days.
    SendAndWait(&'static str, &'static str),
}

macro_rules! mail {
    ($name:literal) => {
        include_str!(concat!("../../demo/", $name, ".eml"))
    };
}

/// Each email, how many minutes ago it came, and the decisions made since. The oldest is listed first.
const MAILBOX: &[(&str, i64, &[Step])] = &[
    (
        mail!("renewal-quote"),
        2 * 24 * 60 + 60,
        &[
            Step::Say("The quote for 40 seats is attached. Shall I go ahead?"),
            Step::SendAndWait("quote.csv", "Seats,Price a seat,Total\n40,90.00 EUR,3600.00 EUR\n"),
        ],
    ),
    (mail!("rollout-call"), 290, &[Step::Accept]),
    (
        mail!("purchase-order"),
        270,
        &[Step::Say("Yes, it arrived this morning and the licences are active."), Step::Accept],
    ),
    (mail!("newsletter"), 240, &[]),
    (mail!("roadmap-review"), 205, &[]),
    (mail!("offsite-venue"), 170, &[]),
    (mail!("parking"), 150, &[Step::Ignore]),
    (mail!("certificate-alert"), 130, &[]),
    (
        mail!("export-bug"),
        95,
        &[Step::Say("Tell him that we found the cause, and the fix goes out on Monday.")],
    ),
    (
        mail!("invoice"),
        90,
        &[Step::Say("Forward it to accounts@example.com: please pay this by the end of the month")],
    ),
    (mail!("out-of-office"), 80, &[]),
    (mail!("contact-form"), 55, &[]),
    (mail!("sale"), 40, &[]),
    (
        mail!("double-charge"),
        30,
        &[Step::Say("Sorry about that. I have sent the refund, and it reaches you within 5 working days.")],
    ),
    (mail!("interview"), 25, &[]),
    (mail!("budget-review"), 15, &[]),
    (mail!("release-notes"), 8, &[]),
];

/// Each label's name and description.
const LABELS: [(&str, &str); 2] = [
    ("Billing", "An invoice, a purchase order, a payment or a refund"),
    ("Sales", "A quote for seats, a renewal, pricing or a discount"),
];

/// Each fact's title and text.
const FACTS: [(&str, &str); 3] = [
    ("Refunds", "A refund goes back to the card or account that paid, within 5 working days."),
    ("Prices", "A seat costs 90 EUR a year. A quote holds for 30 days."),
    ("Schools", "Schools and charities get a discount of 40%. They apply at https://example.com/education."),
];

pub async fn run(mut settings: Settings, reset: bool) -> Result<()> {
    settings.data_dir.push("demo");
    settings.database_url = None;
    settings.is_demo = true;
    settings.profile.owner = OWNER.parse()?;
    let listener = serve::listen(&mut settings).await?;
    if reset && settings.data_dir.join("countersign.db").exists() {
        // A running demo's data is left alone. Data that cannot be opened is what a reset is for.
        if let Ok(store) = settings.store().await {
            drop(store.become_only_server().await?);
            store.close().await;
        }
        fs::remove_dir_all(&settings.data_dir)
            .with_context(|| format!("{} cannot be removed", settings.data_dir.display()))?;
    }
    let backend = settings.backend().await?;
    let _only_server = backend.workers.take_over().await?;
    let note = match backend.people.has_people().await? {
        true => " as you left it (--reset starts it again)",
        false => fill(&settings).await.map(|()| "")?,
    };
    let link = backend.people.demo_link().await?;
    serve::serve(backend, listener, &format!("Open the demo{note}:\n\n  {link}\n")).await
}

/// A clock that runs some minutes behind, so that the sample mail has ages.
#[derive(Default)]
struct Earlier(AtomicI64);

impl Clock for Earlier {
    fn now(&self) -> Timestamp {
        Timestamp(SystemClock.now().0 - self.0.load(Ordering::Relaxed) * 60_000)
    }
}

/// Uses the built-in assistant whatever the settings say, so that it costs nothing and needs no network.
async fn fill(settings: &Settings) -> Result<()> {
    let clock = Arc::new(Earlier::default());
    let config = Config {
        assistant: ModelSet::builtin(),
        undo: Duration::ZERO,
        clock: clock.clone(),
        ..settings.config()?
    };
    let backend = Backend::new(settings.store().await?, config).await?;
    let sam = Actor::local("Sam Lee");
    let mailbox = backend.mailboxes.mailbox_named(&sam, None, None).await?;
    for (name, description) in LABELS {
        backend.assistant.save_label(&sam, mailbox, [name, description, ""], None).await?;
    }
    for fact in FACTS {
        backend.knowledge.save_fact(&sam, (mailbox, None), fact, None).await?;
    }
    let (zone, today) = (settings.profile.zone, clock.now().utc().date_naive());
    let next_week = today.week(Weekday::Mon).first_day() + Days::new(9);
    let next_week =
        zone.from_local_datetime(&next_week.and_time(NaiveTime::MIN + TimeDelta::hours(15))).earliest();
    let next_week = next_week.map(|at| at.to_utc().format("%Y%m%dT%H%M%SZ").to_string()).unwrap_or_default();
    for (message, minutes_ago, steps) in MAILBOX {
        let message = message.replace("{next week}", &next_week);
        clock.0.store(*minutes_ago, Ordering::Relaxed);
        backend.workers.work_until_idle().await?;
        let received = backend
            .mail
            .receive(
                &sam,
                format!("Date: {}\n{message}", clock.now().utc().to_rfc2822()).into_bytes(),
                &Intake::default(),
            )
            .await?;
        backend.workers.work_until_idle().await?;
        for step in steps.iter().filter(|_| !received.duplicate) {
            let detail = backend.threads.thread_detail(&sam, received.thread_id).await?;
            let pending = detail
                .pending()
                .next()
                .with_context(|| format!("the sample “{}” did not pause", detail.thread.subject))?;
            let request = match step {
                Step::Accept => Decision::Accept.into(),
                Step::Ignore => Decision::Ignore.into(),
                Step::Say(text) => Decision::Response((*text).to_owned()).into(),
                Step::SendAndWait(name, text) => {
                    let mut upload = backend.files.begin_upload(&sam, name, "text/csv")?;
                    upload.push(text.as_bytes()).await?;
                    let args = serde_json::json!({ "attachments": [backend.files.finish_upload(&sam, upload).await?.id] });
                    let timing = Timing {
                        send_at: None,
                        remind_at: Some(clock.now() + Duration::from_secs(2 * 86_400)),
                    };
                    DecisionRequest { timing, ..Decision::Edit { action: None, args }.into() }
                }
            };
            backend.review.decide(&sam, pending.id, request).await?;
            backend.workers.work_until_idle().await?;
        }
    }
    ask_as_an_agent(&backend, &sam).await
}

/// Nobody is given the agent's token, so nothing acts on the outcome.
async fn ask_as_an_agent(backend: &Backend, sam: &Actor) -> Result<()> {
    let access = Access { role: Role::Agent, scope: Scope::All };
    let token = backend.people.create_token(sam, "Billing agent", access, None).await?;
    let agent = backend.people.authenticate_agents_too(&token, Purpose::ApiToken).await?;
    let request = serde_json::from_str(include_str!("../../demo/refund-request.json"))?;
    backend.agents.request_approval(&agent, request, Repeat::WhileOpen).await?;
    Ok(())
}
