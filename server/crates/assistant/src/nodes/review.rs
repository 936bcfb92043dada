//! Review. Every call of a model's message passes through here, in three steps: ask, apply the
//! verdicts, report the receipts.

use async_trait::async_trait;
use countersign_core::{
    Address, EmailId, Proposal,
    tools::{Forward, Nature, Question, Reply, ToolSpec},
};
use countersign_graph::{Flow, Message, Node, Outcome, State};

use super::{Context, Dispatch, EmailAssistant, Failure, Receipt, ReviewRequest, Verdict};
use crate::{
    EmailState, EmailUpdate, Hit, Record, SelfReport,
    lookup::as_a_strangers,
    subjects::topic,
    tools::{DONE, check_files, read_call},
};

pub struct InterruptHandler;

#[async_trait]
impl Node<EmailAssistant> for InterruptHandler {
    async fn run(&self, state: &EmailState, context: &Context) -> Result<Outcome<EmailAssistant>, Failure> {
        let brief = context.brief(state)?;
        let (mut results, mut reviews) = (Vec::new(), Vec::new());
        for call in state.open_calls() {
            let proposal = match read_call(call, brief) {
                Ok(Some(proposal)) => proposal,
                Ok(None) => continue,
                // The model's own calls were checked already. This one was written into the state.
                Err(error) => {
                    results.push(Record::Rejected.result(&call.id, format!("Nothing ran. {error}")));
                    continue;
                }
            };
            // Confidence is asked only here, so it has no say over a tool that reaches a person or removes mail.
            if proposal.tool.nature == Nature::LooksUp {
                let confidence = brief.is_task().then(|| SelfReport::of(call).confidence);
                let judged = confidence.map(|confidence| (Some(call.name.clone()), confidence));
                brief.notes.open().judged.extend(judged);
                if !brief.profile.policy.pauses(&proposal.tool, confidence)
                    && let Some((record, content)) = context.look_up(&proposal).await
                {
                    results.push(record.result(&call.id, content));
                    continue;
                }
            }
            match about(&proposal, state, context).await {
                Ok(about) => reviews.push(ReviewRequest {
                    call_id: Some(call.id.clone()),
                    action: proposal.action().to_owned(),
                    args: Some(proposal.args())
                        .filter(|args| state.call(&call.id).is_none_or(|call| call.args != *args)),
                    about,
                }),
                Err(why) => results.push(Record::Rejected.result(&call.id, format!("Nothing ran. {why}"))),
            }
        }
        if reviews.is_empty() {
            return Ok(conclude(state, results, false));
        }
        Ok(Outcome::new(EmailUpdate::saying(results), Flow::Interrupt(reviews)))
    }

    fn answered(
        &self,
        state: &EmailState,
        answers: Vec<(ReviewRequest, Verdict)>,
    ) -> Outcome<EmailAssistant> {
        let mut turn = state.turn().cloned();
        let (mut messages, mut dispatches) = (Vec::new(), Vec::new());
        for (review, verdict) in answers {
            let call_id = review.call_id.clone().unwrap_or_default();
            let stopped = |why: &str| Record::Stopped.result(&call_id, format!("Nothing ran. {why}"));
            match verdict {
                Verdict::Approved { approval, proposal } => {
                    let edited = proposal.args() != *review.args(state);
                    let mut calls = turn.iter_mut().flat_map(|turn| &mut turn.tool_calls);
                    if let Some(call) = calls.find(|call| edited && call.id == call_id) {
                        let said = std::mem::replace(&mut call.args, proposal.args());
                        for field in ToolSpec::SELF_REPORT.into_iter().filter(|field| !said[field].is_null())
                        {
                            call.args[field] = said[field].clone();
                        }
                    }
                    dispatches.push(Dispatch { call_id, approval, edited });
                }
                Verdict::Responded(text) => {
                    let content = match review.action.as_str() {
                        Question::NAME => format!("The reviewer answered: {text}"),
                        _ => format!("Nothing was sent or done. The reviewer gave this feedback: {text}"),
                    };
                    messages.push(Record::Response { text }.result(&call_id, content));
                }
                Verdict::Ignored => messages.push(stopped("The reviewer ignored this call.")),
                Verdict::Withdrawn => {
                    messages.push(stopped("It was withdrawn, as the reviewer ignored another call."))
                }
            }
        }
        if dispatches.is_empty() {
            return conclude(state, messages, false);
        }
        // The edited message keeps its id, so it replaces the model's own in place.
        messages.extend(turn.filter(|_| dispatches.iter().any(|dispatch| dispatch.edited)));
        Outcome::new(EmailUpdate::saying(messages), Flow::Effect(dispatches))
    }

    fn performed(&self, state: &EmailState, receipts: Vec<(Dispatch, Receipt)>) -> Outcome<EmailAssistant> {
        let missed_someone = receipts
            .iter()
            .any(|(_, receipt)| matches!(receipt, Receipt::Done { refused, .. } if !refused.is_empty()));
        let results = receipts.into_iter().map(|(dispatch, receipt)| report(dispatch, receipt)).collect();
        conclude(state, results, missed_someone)
    }
}

/// The stored email that a call is about. A new email answers one that the task has come across if it goes to
/// that email's sender, under its subject.
async fn about(
    proposal: &Proposal,
    state: &EmailState,
    context: &Context,
) -> Result<Option<EmailId>, String> {
    if let Some(id) = proposal.email() {
        return context.archive.read(id).await.map(|_| Some(id));
    }
    check_files(proposal, &context.memory).map_err(|error| error.to_string())?;
    if proposal.is::<Forward>() && context.brief(state).is_ok_and(|brief| brief.is_task()) {
        let read = |record| if let Record::Read { email } = record { Some(email.id) } else { None };
        let last = state.messages.iter().rev().filter_map(Record::of).find_map(read);
        let id = last.ok_or("Read the email first, as the one that was read last is forwarded.")?;
        return context.archive.read(id).await.map(|_| Some(id));
    }
    let Some(reply) = proposal.get::<Reply>() else { return Ok(None) };
    let mut seen = state.messages.iter().rev().filter_map(Record::of).flat_map(|record| match record {
        Record::Found { emails, .. } => emails,
        Record::Read { email } => vec![email],
        _ => Vec::new(),
    });
    let is_answered = |hit: &Hit| {
        let senders = Address::parse_list(&hit.reply_to).unwrap_or_default();
        topic(&hit.subject).eq_ignore_ascii_case(&topic(&reply.subject))
            && senders.iter().any(|sender| reply.to.iter().any(|to| to.is(sender.email())))
    };
    Ok(seen.find(is_answered).map(|hit| hit.id))
}

fn report(Dispatch { call_id, edited, .. }: Dispatch, receipt: Receipt) -> Message {
    let (mut content, refused, answer) = match receipt {
        Receipt::Done { words, refused, answer } => (words.to_owned(), refused, answer),
        Receipt::Found(record, content) => return record.result(&call_id, content),
        Receipt::GivenUp => {
            return Record::Stopped.result(&call_id, "It did not succeed, and the reviewer gave up.");
        }
    };
    if edited {
        content += " The reviewer edited it first, and the call now shows their version. \
                 Do not send yours.";
    }
    if !refused.is_empty() {
        content += &format!(" {} {}, and the reviewer knows.", Record::REFUSED, refused.join(", "));
    }
    content.extend(answer.map(|answer| format!("\n\n{}", as_a_strangers(&answer))));
    Record::Sent.result(&call_id, content)
}

/// Why a `Done` that was written before these results were known does not end the run.
fn why_not_done(records: &[Record], missed_someone: bool) -> Option<&'static str> {
    if records.iter().any(|record| matches!(record, Record::Response { .. })) {
        return Some("Not done yet: act on what the reviewer said first.");
    }
    let only_looked_up = !records.is_empty() && !records.contains(&Record::Sent);
    (missed_someone || only_looked_up || records.contains(&Record::Rejected))
        .then_some("Not done yet: read the other results first.")
}

/// Closes the model's message once every call but `Done` has its result. `missed_someone` says that a mail server
/// refused a recipient.
fn conclude(state: &EmailState, mut results: Vec<Message>, missed_someone: bool) -> Outcome<EmailAssistant> {
    let mut after = state.clone();
    after.apply(EmailUpdate::saying(results.clone()));
    let records: Vec<Record> = after.turn_calls().iter().filter_map(|call| after.record_of(call)).collect();
    let stopped = records.contains(&Record::Stopped);
    let objection = why_not_done(&records, missed_someone).filter(|_| !stopped);
    let done: Vec<_> = after.open_calls().into_iter().filter(|call| call.name == DONE).collect();
    results.extend(done.iter().map(|call| match objection {
        Some(why) => Record::Rejected.result(&call.id, why),
        None => Record::Done.result(&call.id, "Done."),
    }));
    let ends = stopped || (!done.is_empty() && objection.is_none());
    Outcome::new(EmailUpdate::saying(results), if ends { Flow::End } else { Flow::Continue })
}
