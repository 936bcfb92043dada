//! Going from one item or list to another, and catching up with what happened elsewhere.

use std::collections::BTreeMap;

use countersign_core::{
    InboxRoute, ThreadId,
    screen::{Card, Item, Screen},
};
use leptos::{prelude::*, task::spawn_local};
use uuid::Uuid;

use super::{Inbox, Link, pending};
use crate::{api, browser};

/// How many milliseconds buttons stay off after a new proposal appears, so that a doubled click or key cannot
/// decide something that nobody has seen.
const ARMING: i32 = 400;
/// After this many milliseconds on an item, the person is not just passing it.
const SETTLING: i32 = 250;
/// How many items are fetched before and after the open one.
const NEIGHBOURS: (usize, usize) = (2, 5);
/// More rows are loaded when the open one is this near the last.
const MARGIN: usize = 10;

/// What has been fetched ahead, and what is being fetched.
#[derive(Clone, Copy, Default)]
pub struct Moves {
    pub navigating: RwSignal<bool>,
    /// Items that can be opened at once, for as long as their rows keep these stamps.
    ahead: StoredValue<BTreeMap<ThreadId, (Uuid, Item)>>,
    rows_wanted: StoredValue<u32>,
    /// Where the open item's row is, or was.
    open_key: StoredValue<Option<Uuid>>,
    /// How many timers keep the buttons off.
    arming: RwSignal<u32>,
    /// Numbers the fetches, so that a late answer is dropped.
    latest_fetch: StoredValue<u32>,
    refreshing: StoredValue<RefreshState>,
    prefetching: StoredValue<bool>,
}

impl Moves {
    pub(super) fn is_arming(self) -> bool {
        self.arming.get() > 0
    }

    /// Drops what was fetched ahead, and any answer that is on its way.
    pub(super) fn forget(self) {
        self.next_fetch();
        self.navigating.set(false);
        self.ahead.write_value().clear();
    }

    pub(super) fn next_fetch(self) -> u32 {
        self.latest_fetch.update_value(|number| *number += 1);
        self.latest_fetch.get_value()
    }
}

/// Whether a request is on its way, and whether another was asked for meanwhile.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct RefreshState {
    running: bool,
    again: bool,
}

/// Why the screen changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// The person went somewhere or did something, and expects the page to change.
    Person,
    /// Something happened elsewhere. The open item and its cards must stay.
    Elsewhere,
}

impl Inbox {
    /// The thread that the person has gone to, even if its item is still on its way.
    pub fn current(self) -> Option<ThreadId> {
        self.place.with(|place| place.thread).or(self.pinned().thread)
    }

    /// The row after the open one, or before it. An item that has left the list counts from where it was.
    pub fn neighbour(self, forward: bool) -> Option<InboxRoute> {
        let open = self.current();
        self.screen.with(|screen| {
            let position = screen.rows.iter().position(|row| Some(row.thread) == open);
            let row = match (position, self.moves.open_key.get_value()) {
                (Some(at), _) => screen.rows.get(if forward { at + 1 } else { at.checked_sub(1)? }),
                (None, Some(key)) => {
                    let at =
                        screen.rows.partition_point(|row| (row.key < key) != screen.place.newest_first());
                    screen.rows.get(if forward { at } else { at.saturating_sub(1) }).or(screen.rows.first())
                }
                (None, None) => screen.rows.first(),
            };
            Some(screen.place.opening(Some(row?.thread)))
        })
    }

    pub fn go(self, place: InboxRoute) {
        let here = untrack(|| self.pinned());
        let is_same_list = place.opening(None) == here.opening(None) && !place.adding;
        let other = place.thread.filter(|_| is_same_list && place.thread != here.thread);
        let Some(item) = other.and_then(|thread| self.prefetched(thread)) else {
            return self.fetch_anew(place);
        };
        self.open(place.clone(), Some(item));
        // The item's flags may have changed with the time or the calendar.
        spawn_local(async move {
            api::pause(SETTLING).await;
            if self.place.get_untracked() == place {
                self.refresh();
            }
        });
    }

    /// Goes somewhere by way of the server.
    pub(super) fn fetch_anew(self, place: InboxRoute) {
        if place.opening(None) != untrack(|| self.pinned()).opening(None) {
            self.moves.rows_wanted.set_value(0);
        }
        self.set_place(place.clone());
        self.moves.navigating.set(true);
        spawn_local(self.fetch(place, Cause::Person));
    }

    /// Shows an item of the same list at once.
    pub(super) fn open(self, place: InboxRoute, item: Option<Item>) {
        self.set_place(place);
        // The answer to a running refresh is dropped here, so another must follow.
        self.moves.refreshing.update_value(|state| state.again |= state.running);
        self.moves.next_fetch();
        self.moves.navigating.set(false);
        self.show(Screen { item, ..self.screen.get_untracked() }, Cause::Person);
    }

    fn set_place(self, place: InboxRoute) {
        self.place.set(place);
        self.refusal.set(None);
        self.notice.set(None);
    }

    /// The thread's item, if it was fetched ahead and its row has not changed since.
    pub(super) fn prefetched(self, thread: ThreadId) -> Option<Item> {
        let stamp =
            |screen: &Screen| screen.rows.iter().find(|row| row.thread == thread).map(|row| row.stamp);
        let now = self.screen.with_untracked(stamp)?;
        let (then, item) = self.moves.ahead.with_value(|ahead| ahead.get(&thread).cloned())?;
        (then == now).then_some(item)
    }

    /// Fetches the open item's neighbours, and more rows if it is near the last.
    pub fn look_ahead(self) {
        let open = untrack(|| self.pinned()).thread;
        let (near, is_near_the_end) = self.screen.with_untracked(|screen| {
            let at = screen.rows.iter().position(|row| Some(row.thread) == open);
            self.moves.open_key.update_value(|key| *key = at.map(|at| screen.rows[at].key).or(*key));
            let at = at.unwrap_or(0);
            let around = screen.rows.iter().take(at + NEIGHBOURS.1 + 1).skip(at.saturating_sub(NEIGHBOURS.0));
            // After the last item comes the first.
            let near = around.chain(screen.rows.first()).map(|row| (row.thread, row.stamp));
            (near.collect::<BTreeMap<ThreadId, Uuid>>(), at + MARGIN > screen.rows.len())
        });
        let cache = self.moves.ahead;
        cache.update_value(|ahead| ahead.retain(|thread, (stamp, _)| near.get(thread) == Some(stamp)));
        if is_near_the_end {
            self.load_more();
        }
        let mut missing: Vec<ThreadId> = near.keys().copied().collect();
        cache.with_value(|ahead| missing.retain(|thread| !ahead.contains_key(thread)));
        if missing.is_empty() || self.moves.prefetching.get_value() {
            return;
        }
        self.moves.prefetching.set_value(true);
        spawn_local(async move {
            let items = api::in_time(api::load_items(missing)).await.into_iter().flatten().flatten();
            let items = items.filter(|_| self.link.get_untracked() != Link::SignedOut);
            let found: Vec<_> =
                items.filter_map(|item| Some((item.thread, (*near.get(&item.thread)?, item)))).collect();
            self.moves.prefetching.set_value(false);
            if !found.is_empty() {
                self.moves.ahead.update_value(|ahead| ahead.extend(found));
                self.look_ahead();
            }
        });
    }

    pub fn load_more(self) {
        let (held, has_more) =
            self.screen.with_untracked(|screen| (screen.rows.len() as u32, screen.more.is_some()));
        let mut wanted = held + Screen::PAGE;
        let is_asked_for = wanted <= self.moves.rows_wanted.get_value();
        if !has_more || is_asked_for || self.moves.navigating.get_untracked() {
            return;
        }
        if wanted > Screen::MOST_ROWS {
            if self.picked.get_untracked() > 0 {
                return;
            }
            let dropped = Screen::MOST_ROWS / 2;
            self.screen.update(|screen| {
                screen.place.after = screen.rows.drain(..dropped as usize).next_back().map(|row| row.key)
            });
            self.place.set(untrack(|| self.pinned()));
            self.moves.next_fetch();
            wanted -= dropped;
        }
        self.moves.rows_wanted.set_value(wanted);
        self.refresh();
    }

    /// Catches up with what happened elsewhere.
    pub fn refresh(self) {
        if self.moves.refreshing.get_value().running || untrack(|| self.is_busy()) {
            return self.moves.refreshing.update_value(|state| state.again = true);
        }
        self.moves.refreshing.set_value(RefreshState { running: true, again: false });
        spawn_local(async move {
            if !untrack(|| self.is_busy()) {
                self.fetch(untrack(|| self.pinned()), Cause::Elsewhere).await;
            }
            self.moves.refreshing.update_value(|state| state.running = false);
            self.refresh_if_asked();
        });
    }

    fn refresh_if_asked(self) {
        if self.moves.refreshing.get_value() == (RefreshState { running: false, again: true }) {
            self.refresh();
        }
    }

    async fn fetch(self, place: InboxRoute, cause: Cause) {
        let (number, is_up_to_date) =
            (self.moves.next_fetch(), self.actions.leaving.with_untracked(Vec::is_empty));
        let answer = self.ask(api::load_screen(place, self.moves.rows_wanted.get_value())).await;
        if number != self.moves.latest_fetch.get_value() {
            return;
        }
        self.moves.navigating.set(false);
        match answer {
            // Someone else has signed in, and must neither see nor save what was typed here.
            Ok(screen) if screen.setup.user_id != self.screen.read_untracked().setup.user_id => {
                self.drafts.unsaved.write().clear();
                drop(window().location().reload());
            }
            Ok(screen) => {
                self.actions.behind.update(|behind| *behind &= !is_up_to_date);
                browser::keeping_the_cursor_still(|| self.show(screen, cause));
                self.save_drafts();
            }
            // The URL goes back to what is on show, so that nothing changes later by itself.
            Err(_) => {
                self.place.set(self.screen.with_untracked(|screen| screen.place.clone()));
                self.link.update(|link| *link = if *link == Link::Live { Link::Offline } else { *link });
                self.actions.undo_wanted.set(false);
            }
        }
        self.refresh_if_asked();
    }

    /// Disables the decision buttons until [`ARMING`] milliseconds after the next paint.
    pub(super) fn arm(self) {
        self.moves.arming.update(|timers| *timers += 1);
        // Leptos would cancel a timer of its own along with the component whose button led here.
        spawn_local(async move {
            browser::next_paint().await;
            api::pause(ARMING).await;
            self.moves.arming.update(|timers| *timers -= 1);
        });
    }

    fn show(self, mut screen: Screen, cause: Cause) {
        screen.place = self.place.get_untracked();
        let leaving = self.actions.leaving.get_untracked();
        screen.rows.retain(|row| !leaving.contains(&row.thread));
        screen.item.take_if(|item| screen.place.thread.is_none() && leaving.contains(&item.thread));
        let (open, returned) = (screen.open_thread(), self.actions.returned);
        if let Some(at) = returned.with_untracked(|all| all.iter().position(|one| Some(one.thread) == open)) {
            returned.update(|all| self.refusal.set(Some(all.remove(at).refusal)));
        }

        let before = self.shown.get_untracked();
        if cause == Cause::Person || before.is_empty() {
            let mut shown = pending(&screen);
            // Text that someone else's decision stranded stays until the person leaves the item.
            let cards = screen.cards();
            let refused = self.refusal.with_untracked(|refusal| refusal.as_ref()?.target);
            let is_stranded = |card: &&Card| {
                !cards.iter().any(|other| other.lineage == card.lineage && other.closed.is_none())
                    && (refused == Some(card.id.0)
                        || (before.contains(&card.id) && self.drafts.holds_text_for(card)))
            };
            shown.extend(cards.iter().filter(is_stranded).map(|card| card.id));
            if open != untrack(|| self.pinned()).thread || shown != before {
                self.arm();
            }
            self.shown.set(shown);
        }
        let open_row = screen.rows.iter().find(|row| Some(row.thread) == open);
        if let Some((row, item)) = open_row.zip(screen.item.clone()) {
            self.moves.ahead.update_value(|ahead| drop(ahead.insert(row.thread, (row.stamp, item))));
        }
        self.screen.set(screen);
        browser::after_paint(move || self.look_ahead());
    }
}
