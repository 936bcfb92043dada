//! All that touches the browser. It is called from effects and event handlers, which never run on the server.

pub mod forms;
pub mod keys;
mod live;
pub mod notify;
pub mod preferences;
mod presence;
pub mod upload;

use countersign_core::{InboxRoute, View};
use leptos::{ev, prelude::*};
use leptos_router::{
    NavigateOptions,
    hooks::{use_location, use_navigate},
};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, ScrollIntoViewOptions, ScrollLogicalPosition};

use crate::inbox::Inbox;

/// Ties the inbox to the URL, the title, the keyboard, dropped files and the event stream.
pub fn connect(inbox: Inbox, dragging: RwSignal<bool>) {
    let (location, navigate) = (use_location(), use_navigate());
    let in_url = Memo::new(move |_| InboxRoute::parse(&location.pathname.get(), &location.search.get()));
    Effect::new(move || {
        if let Some(place) = in_url.get().filter(|place| *place != inbox.place.get_untracked()) {
            inbox.go(place);
        }
    });
    Effect::new(move || {
        inbox.place.track();
        let navigate = navigate.clone();
        after_paint(move || {
            let place = inbox.place.get_untracked();
            if in_url.get_untracked().as_ref() != Some(&place) {
                navigate(&place.href(), NavigateOptions { scroll: false, ..NavigateOptions::default() });
            }
        });
    });
    let title = inbox.watch(|screen| title(&screen.place, screen.count(View::Review)));
    Effect::new(move || document().set_title(&title.get()));
    notify::watch(inbox);
    Effect::new(move || {
        keys::listen(inbox);
        upload::listen(inbox, dragging);
        live::listen(inbox);
        presence::report(inbox);
        let _ = window_event_listener(ev::beforeunload, move |event| {
            if untrack(|| inbox.has_unsaved_work()) {
                event.prevent_default();
            }
        });
        inbox.hydrated.set(true);
        inbox.look_ahead();
        // Tests and styles can tell from this that the page is hydrated.
        let _ = document().document_element().map(|root| root.set_attribute("data-hydrated", ""));
    });
}

pub fn title(place: &InboxRoute, waiting: u64) -> String {
    let count = if waiting == 0 { String::new() } else { format!("({waiting}) ") };
    format!("{count}{} · Countersign", place.label())
}

pub fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

/// Finds the first visible match. A narrow window shows only one of the queue and the item.
pub fn in_sight(selector: &str) -> Option<HtmlElement> {
    let is_visible = |element: &HtmlElement| {
        let Ok(Some(style)) = window().get_computed_style(element) else { return false };
        style.get_property_value("visibility").is_ok_and(|value| value == "visible")
    };
    find_all(selector).into_iter().find(|element| element.offset_width() > 0 && is_visible(element))
}

pub fn find_in(parent: &Element, selector: &str) -> Option<HtmlElement> {
    parent.query_selector(selector).ok()??.dyn_into().ok()
}

/// Scrolls no further than it takes to see the element.
pub fn reveal(element: &Element) {
    let options = ScrollIntoViewOptions::new();
    options.set_block(ScrollLogicalPosition::Nearest);
    element.scroll_into_view_with_scroll_into_view_options(&options);
}

pub fn find_all(selector: &str) -> Vec<HtmlElement> {
    let found = document().query_selector_all(selector).into_iter().flat_map(|all| all.values()).flatten();
    found.filter_map(|node| node.dyn_into().ok()).collect()
}

/// The field of a dialog that has just closed keeps the focus until the next frame.
const FIELDS: &str = ":is(input:not([type=checkbox]), textarea, select):focus:not(dialog:not([open]) *)";

pub fn is_typing() -> bool {
    find(FIELDS).is_some()
}

/// Makes a change, and then scrolls so that the field being typed in is where it was.
pub fn keeping_the_cursor_still(change: impl FnOnce()) {
    let top = |field: &HtmlElement| field.get_bounding_client_rect().top();
    let before = find(&format!(".thread {FIELDS}")).map(|field| (top(&field), field));
    change();
    let Some(((before, field), pane)) = before.zip(find(".thread")) else { return };
    let _ = request_animation_frame(move || {
        let drop = (top(&field) - before).round() as i32;
        if field.is_connected() && drop != 0 {
            let wanted = pane.scroll_top() + drop;
            // A short thread has no room to scroll until it is given some.
            let style = HtmlElement::style(&pane);
            let _ = style.set_property("--room", &format!("{}px", wanted + pane.client_height()));
            pane.set_scroll_top(wanted);
        }
    });
}

/// Puts off work that the next frame does not need.
pub fn after_paint(work: impl FnOnce() + 'static) {
    leptos::task::spawn_local(async move {
        next_paint().await;
        work();
    });
}

pub async fn next_paint() {
    // A hidden tab paints nothing.
    if !document().hidden() {
        let frame = js_sys::Promise::new(&mut |resolve, _| drop(window().request_animation_frame(&resolve)));
        let _ = wasm_bindgen_futures::JsFuture::from(frame).await;
    }
    crate::api::pause(0).await;
}
