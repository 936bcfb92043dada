//! From a graph that has paused to interrupts for people.

use countersign_assistant::{
    EmailAssistant, Profile, Record, ReviewRequest, SelfReport, what_the_sender_asks,
};
use countersign_connectors::calendar::Freshness;
use countersign_core::{
    Allowed, Decision, EmailId, Flag, FlagKind, InterruptId, Proposal, Timing,
    knowledge::Gap,
    text,
    tools::Tools,
    tools::{Breakpoint, Question},
};
use countersign_graph::{Cursor, Next};
use countersign_store::{Handoff, Interrupt, InterruptStatus, RaisedBy, ThreadDetail, TimeMark};

use super::{
    Assistant,
    context::{
        evidence::{self, Finding},
        sources::{self, FileReport, Scene},
    },
};
use crate::{
    Actor, Result, fault,
    mailboxes::Mailbox,
    threads::{
        Change,
        ask_again::with_a_manager,
        flags::{self, warnings},
        framing, graph,
    },
};

pub struct Request {
    review: ReviewRequest,
    proposal: Proposal,
    /// What it overlaps in the calendar.
    conflicts: Vec<Flag>,
    findings: Vec<Finding>,
}

impl Assistant {
    /// What the graph asks here, with all the checks that need no lock. This may ask a calendar server, so call it
    /// with no transaction open.
    pub async fn requests(
        &self,
        at: &Cursor<EmailAssistant>,
        (mailbox, detail): (&Mailbox, &ThreadDetail),
        profile: &Profile,
        tools: &Tools,
    ) -> Result<Vec<Request>> {
        let mut reviews = at.requests().map_err(fault)?;
        if let Next::Breakpoint { node } = &at.checkpoint.next {
            let after =
                at.checkpoint.node.as_ref().filter(|last| profile.policy.interrupt_after.contains(last));
            let proposal = Proposal::of(Breakpoint {
                when: if after.is_some() { "after" } else { "before" }.to_owned(),
                node: after.unwrap_or(node).clone(),
            });
            let action = proposal.action().to_owned();
            reviews.push(ReviewRequest { call_id: None, action, args: Some(proposal.args()), about: None });
        }
        let (mut requests, about) = (Vec::new(), (mailbox, detail.thread.id));
        for review in reviews {
            let proposal = tools.read_call(&review.action, review.args(&at.state))?;
            let conflicts = self.threads.conflicts(about, profile, &proposal, Freshness::Recent).await;
            requests.push(Request { review, proposal, conflicts, findings: Vec::new() });
        }
        if requests.iter().all(|request| request.proposal.letter().is_none()) {
            return Ok(requests);
        }
        let mut db = self.store.read().await?;
        let emails = graph::emails_about(&mut db, detail.thread.id, emails_named(&requests)).await?;
        let scene = Scene { detail, state: &at.state, emails: &emails, profile };
        for Request { proposal, findings, .. } in &mut requests {
            let written = proposal.letter().map(|letter| letter.content).unwrap_or_default();
            *findings = evidence::findings(&mut db, scene, proposal, (&written, self.clock.now())).await?;
        }
        Ok(requests)
    }
}

fn emails_named(requests: &[Request]) -> Vec<EmailId> {
    requests.iter().filter_map(|request| request.review.about).collect()
}

fn unsure(of_what: &str, confidence: f64) -> Flag {
    let text =
        format!("The assistant was not sure {of_what}. It put its confidence at {:.0}%.", confidence * 100.0);
    Flag::new(FlagKind::LowConfidence, text)
}

/// Stores an interrupt for each request, and returns them.
pub async fn raise(
    change: &mut Change,
    at: &Cursor<EmailAssistant>,
    requests: Vec<Request>,
    profile: &Profile,
) -> Result<Vec<Interrupt>> {
    let mut raised = Vec::new();
    if requests.is_empty() {
        return Ok(raised);
    }
    let (thread, state, mut is_seen) = (&change.detail.thread.clone(), &at.state, false);
    let raised_by = if change.detail.followed_up().is_some() { RaisedBy::FollowUp } else { RaisedBy::Graph };
    let emails = graph::emails_about(&mut change.tx, thread.id, emails_named(&requests)).await?;
    // Once a person has taken the thread further, triage's doubt no longer matters.
    let is_rescued = state.messages.iter().any(|message| {
        Record::of(message) == Some(Record::Rescued) && message.id > thread.turn_id.to_string()
    });
    let is_low = |confidence: &f64| *confidence < profile.policy.threshold;
    let triage =
        state.confidence.filter(|confidence| is_low(confidence) && thread.pause_id.is_none() && !is_rescued);
    let mut of_the_turn = Vec::from_iter(triage.map(|confidence| unsure("how to triage this", confidence)));
    if state.shortened {
        let text = "The email was too long for the model, which read only its beginning.";
        of_the_turn.push(Flag::new(FlagKind::Shortened, text));
    }
    let restored_at = change.tx.time_mark(TimeMark::Restored).await?;
    let is_blank = state.turn().and_then(Record::of) == Some(Record::OwnDraft { is_blank: true });
    for (slot, Request { review, proposal, conflicts, findings }) in (0..).zip(requests) {
        let call = review.call_id.as_ref().and_then(|id| state.call(id));
        let report = call.filter(|_| thread.is_task()).map(SelfReport::of);
        let doubt = report.as_ref().map(|report| report.confidence).filter(is_low);
        let said = state.turn().filter(|_| call.is_some()).map(|turn| text::excerpt(&turn.content, 600));
        let (id, email_id) = (InterruptId::generate(), review.about.unwrap_or(thread.email_id));
        let about = emails.iter().find(|stored| stored.id == email_id);
        let mut flags = warnings::of(&proposal, email_id, &emails, profile);
        if let Some(about) = about {
            let (tx, detail) = (&mut change.tx, &change.detail);
            flags.extend(flags::answered_elsewhere(tx, detail, (about, &emails), &proposal, profile).await?);
            if call.is_some() && !thread.is_task() {
                flags.extend(
                    sources::file_reports(tx, state, about).await?.iter().filter_map(FileReport::flag),
                );
            }
        }
        evidence::reflag(&mut flags, &findings);
        flags.extend(conflicts);
        flags.extend(doubt.map(|confidence| unsure("of this step", confidence)));
        flags.extend_from_slice(&of_the_turn);
        let is_mail = !proposal.recipients().is_empty();
        // Its email came from a backup, so the server that made that may have answered it since.
        let is_restored = about.zip(restored_at).is_some_and(|(about, at)| about.received_at < at)
            && (is_mail || proposal.tool.on_a_server().is_some_and(|tool| tool.is_action))
            && !thread.is_task();
        flags.extend(is_restored.then(|| Flag::restored(is_mail)));
        let allow_accept = proposal.tool.allowed.allow_accept && !(is_blank && call.is_some());
        let passed = with_a_manager(&change.detail).cloned();
        let interrupt = Interrupt {
            id,
            mailbox_id: thread.mailbox_id,
            thread_id: thread.id,
            raised_by,
            checkpoint_id: at.checkpoint.id,
            email_id,
            slot,
            sort_key: id.0,
            action: review.action,
            tool: proposal.tool.clone(),
            args: proposal.args(),
            allowed: Allowed { allow_accept, ..proposal.tool.allowed },
            flags,
            note: report.map(|report| report.reasoning).into_iter().chain(said).find(|said| !said.is_empty()),
            status: InterruptStatus::Pending,
            closing: None,
            handoff: passed.map(|passed| Handoff {
                origin: id.0,
                from: None,
                approval: None,
                timing: Timing::default(),
                ..passed
            }),
            framing: about.and_then(|about| framing::of(&proposal, &about.email, profile)),
            created_at: change.now,
        };
        change.tx.raise(&interrupt).await?;
        if let Some(question) = proposal.get::<Question>().filter(|_| !thread.is_task()) {
            let asked = match about.filter(|_| question.is_open()) {
                Some(about) => what_the_sender_asks(&about.email),
                None => text::excerpt(&question.content, 300),
            };
            let gap = Gap { id: id.0, thread: thread.id, asked, at: change.now };
            change.tx.add_gap(thread.mailbox_id, &gap).await?;
        }
        // The graph has checked that each file was offered.
        change.use_files_if_there(&Actor::server(), &proposal, email_id).await?;
        let mut earlier = change.detail.interrupts.iter();
        let alike = earlier.rfind(|old| old.action == interrupt.action && old.id.0 > thread.turn_id);
        let sent_back = alike.filter(|old| matches!(old.decision(), Some(Decision::Response(_))));
        if let Some(old) = sent_back.filter(|_| slot == 0 && !thread.is_task()) {
            let first = change.detail.interrupts.iter().find(|first| first.sort_key == old.origin());
            let written = first.unwrap_or(old).args.clone();
            change.tx.carry_over_drafts((old, &written), &interrupt).await?;
        }
        // Passing a breakpoint is not seeing how the thread ends.
        is_seen |= !proposal.is::<Breakpoint>();
        raised.push(interrupt);
    }
    if is_seen {
        change.detail.thread.pause_id = Some(at.checkpoint.id);
    }
    Ok(raised)
}
