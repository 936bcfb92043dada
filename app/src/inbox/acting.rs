//! Sending what a button asked to the server. Where it can, the page moves on without waiting.

use std::pin::pin;

use countersign_core::{
    Action, Confirmed, DraftOf, Fields, FlagKind, InboxRoute, Submission, ThreadId, View,
    screen::{Card, Item, RefusedForm, Row},
};
use futures_util::future::select;
use leptos::{prelude::*, task::spawn_local};
use uuid::Uuid;

use super::{Inbox, Link};
use crate::{api, browser};

/// The most milliseconds that a decision waits for the next item to be painted.
const PAINTING: i32 = 50;

/// What this person has asked the server to do.
#[derive(Clone, Copy, Default)]
pub struct Actions {
    /// The target of the action that the page is waiting for.
    pub acting: RwSignal<Option<Uuid>>,
    /// The threads whose decisions are on their way while the page has moved on.
    pub leaving: RwSignal<Vec<ThreadId>>,
    pub returned: RwSignal<Vec<Returned>>,
    /// The screen is from before this person's latest action.
    pub behind: RwSignal<bool>,
    /// The undo of a snooze or a bulk ignore was asked for before there was a button to press.
    pub undo_wanted: RwSignal<bool>,
    /// This person's latest action and its target, and whether the server has done it.
    latest: StoredValue<Option<(Action, Uuid, bool)>>,
    /// Decisions that are to be undone as soon as they have landed.
    to_undo: StoredValue<Vec<Uuid>>,
}

/// A decision that was refused after the page had moved on.
#[derive(Clone, PartialEq, Eq)]
pub struct Returned {
    pub thread: ThreadId,
    pub subject: String,
    pub refusal: RefusedForm,
}

/// All that it takes to bring an item back.
struct Departure {
    row: Row,
    item: Item,
    /// Where the page went on to.
    next: InboxRoute,
}

impl Inbox {
    pub fn submit(self, submission: Submission) {
        let (here, action, target) = (self.place.get_untracked(), submission.action, submission.target);
        let card = untrack(|| self.cards()).into_iter().find(|card| card.id.0 == target);
        let is_decided = |one: &Card| {
            one.id.0 == target || submission.fields.contains_key(&format!("{}{}", Submission::STEP, one.id))
        };
        let decided: Vec<Card> = untrack(|| self.cards()).into_iter().filter(is_decided).collect();
        self.refusal.set(None);
        self.actions.behind.set(true);
        self.actions.undo_wanted.set(false);
        self.actions.latest.set_value(Some((action, target, false)));
        let departure = untrack(|| self.advance(&submission, card.as_ref()));
        if departure.is_none() {
            self.actions.acting.set(Some(target));
            // A refresh that is on its way would show this decision as someone else's.
            if !self.moves.navigating.get_untracked() {
                self.moves.next_fetch();
            }
        }
        spawn_local(async move {
            if departure.is_some() {
                // The request and its answer would hold up the paint of the next item.
                select(pin!(browser::next_paint()), pin!(api::pause(PAINTING))).await;
            }
            let answer = self.ask(api::act(here.clone(), submission.clone())).await;
            let must_undo =
                self.actions.to_undo.write_value().extract_if(.., |one| *one == target).count() > 0;
            match &answer {
                Ok(_) if action == Action::Comment => {
                    // The empty draft is saved after any save of the text that is still on its way.
                    self.keep_draft((DraftOf::Comment(ThreadId(target)), target), Fields::new())
                }
                Ok(_) if action == Action::SaveReply => {
                    self.notice.set(Some("The reply is saved.".to_owned()))
                }
                Ok(_) => decided.iter().for_each(|card| self.drafts.put_away(card, action)),
                Err(_) => self.actions.undo_wanted.set(false),
            }
            self.actions.latest.update_value(|latest| {
                if *latest == Some((action, target, false)) {
                    *latest = answer.is_ok().then_some((action, target, true));
                }
            });
            if must_undo && answer.is_ok() {
                // Spawned, so that the undo starts after this task has updated the page.
                spawn_local(async move { self.take_back(target) });
            }
            let fields = submission.fields;
            let answer = answer.map_err(|problem| RefusedForm {
                target: problem.step.map(|step| step.0).or(Some(target)),
                fields,
                problem,
            });
            if let Some(departure) = departure {
                let left = departure.row.thread;
                self.actions.leaving.update(|leaving| leaving.retain(|thread| *thread != left));
                // A refresh from before the answer would bring the row back.
                if !self.moves.navigating.get_untracked() {
                    self.moves.next_fetch();
                }
                if let Some(refusal) = answer.err().filter(|_| self.link.get_untracked() != Link::SignedOut) {
                    self.bring_back(departure, refusal);
                }
                return self.refresh();
            }
            self.actions.acting.set(None);
            match answer {
                // Neither is a reason to put another proposal on show.
                Ok(_)
                    if matches!(action, Action::Comment | Action::Assign | Action::SaveReply)
                        || action.only_annotates() => {}
                // Someone who has moved on meanwhile may be typing, and is left where they are.
                Ok(next) if action != Action::SendNow && self.place.get_untracked() == here => {
                    self.arm();
                    return self.fetch_anew(next);
                }
                Ok(_) => {}
                Err(refusal) => self.refusal.set(Some(refusal)),
            }
            self.refresh();
        });
    }

    /// Undoes the latest action while the toast is still that of an earlier one.
    pub fn undo_ahead_of_the_screen(self) {
        let Some((action, target, is_done)) = self.actions.latest.get_value() else { return };
        match action {
            Action::Send | Action::Ignore | Action::GotIt | Action::Pass | Action::Return => match is_done {
                true => self.take_back(target),
                false => self.actions.to_undo.write_value().push(target),
            },
            Action::Snooze | Action::IgnorePicked => self.actions.undo_wanted.set(true),
            _ => {}
        }
    }

    fn take_back(self, target: Uuid) {
        self.submit(Submission { action: Action::Undo, target, fields: Fields::new() });
    }

    /// Opens the next item, if this action takes the open one off the list and the next has been prefetched.
    fn advance(self, submission: &Submission, card: Option<&Card>) -> Option<Departure> {
        let screen = self.screen.get();
        let is_the_last = self.cards().iter().filter(|card| card.closed.is_none()).count() == 1;
        let finishes = match (submission.action, card) {
            // The rest of a deployment's batch still waits, and so does a person's own draft beside the assistant's.
            (Action::Ignore | Action::GotIt, Some(card))
                if card.kind.is_relayed() || self.cards().iter().any(|one| one.layout.stands_alone) =>
            {
                is_the_last
            }
            (Action::Send, Some(card)) => {
                let is_unconfirmed = card.flags.iter().any(|flag| flag.kind == FlagKind::Stale)
                    && !submission.fields.contains_key(Confirmed::STALE);
                let is_unwritten = (!card.allowed.allow_accept || card.is_own)
                    && !self.drafts.draft_of(card).contains_key("content");
                !card.layout.stays_open && !is_unconfirmed && !is_unwritten && is_the_last
            }
            (Action::Ignore | Action::GotIt, Some(_)) => true,
            (Action::Snooze, _) => submission.picks().is_empty() && screen.place.view == View::Review,
            _ => false,
        };
        let is_a_queue = matches!(screen.place.view, View::Review | View::Snoozed);
        let can_leave = || finishes && is_a_queue && self.link.get() == Link::Live && !self.is_busy();
        let item = screen.item.filter(|_| can_leave())?;
        let at = screen.rows.iter().position(|row| row.thread == item.thread)?;
        let next = match screen.rows.get(at + 1) {
            None if screen.more.is_some() || screen.place.after.is_some() => return None,
            next => next.or(screen.rows[..at].first()),
        };
        let next_item = match next {
            Some(next) => Some(self.prefetched(next.thread)?),
            None => None,
        };
        let next = screen.place.opening(next.map(|row| row.thread));
        self.actions.leaving.update(|leaving| leaving.push(item.thread));
        self.open(next.clone(), next_item);
        Some(Departure { row: screen.rows[at].clone(), item, next })
    }

    /// The item opens again, unless the person is at work on another. A banner then leads to it.
    fn bring_back(self, Departure { row, item, next }: Departure, refusal: RefusedForm) {
        let refused = Returned { thread: item.thread, subject: item.subject.clone(), refusal };
        self.actions.returned.update(|returned| returned.push(refused));
        let here = self.place.get_untracked();
        if here.opening(None) == next.opening(None) {
            self.screen.update(|screen| {
                let at = screen.rows.partition_point(|other| (other.key < row.key) != next.newest_first());
                screen.rows.insert(at, row);
            });
        }
        if here == next && !browser::is_typing() {
            self.open(next.opening(Some(item.thread)), Some(item));
        }
    }
}
