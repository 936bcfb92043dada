//! Reading, writing and submitting forms. No field is bound to a signal, so neither hydration nor a
//! live update can overwrite what was typed.

use countersign_core::{Action, Fields, InboxRoute, Submission};
use js_sys::{Array, Reflect};
use leptos::{html, prelude::*};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{FormData, History, HtmlFormElement, SubmitEvent};

use crate::inbox::Inbox;

pub fn read(form: &HtmlFormElement) -> Fields {
    let entries = FormData::new_with_form(form).into_iter().flat_map(|data| data.entries()).flatten();
    let pair = |entry: Array| Some((entry.get(0).as_string()?, entry.get(1).as_string()?));
    entries.filter_map(|entry| pair(entry.into())).collect()
}

pub fn write(form: &HtmlFormElement, fields: &Fields) {
    for (name, value) in fields {
        if let Some(tick) = super::find_in(form, &format!("[type=checkbox][name={name}]")) {
            let _ = Reflect::set(&tick, &"checked".into(), &(value == "true").into());
        } else if let Some(field) = super::find_in(form, &format!("[name={name}]")) {
            let _ = Reflect::set(&field, &"value".into(), &value.into());
        }
    }
}

/// Sets one field of a form, if the form is on the page.
pub fn set_field(form: NodeRef<html::Form>, name: &str, value: &str) {
    form.get_untracked().inspect(|form| write(form, &[(name.to_owned(), value.to_owned())].into()));
}

/// Another step's form, as one field of the form that decides them all.
fn as_a_step(form: &HtmlFormElement) -> Option<(String, String)> {
    let mut fields = read(form);
    Some((
        format!("{}{}", Submission::STEP, fields.remove(Submission::TARGET)?),
        serde_json::to_string(&fields).ok()?,
    ))
}

/// Sends a form that would have posted itself through the server function.
pub fn submit(inbox: Inbox, event: &SubmitEvent) {
    event.prevent_default();
    let mut fields = read(&event_target(event));
    let pressed = event.submitter().and_then(|button| button.get_attribute("value"));
    fields.extend(pressed.map(|value| (Submission::BUTTON.to_owned(), value)));
    if let Ok(mut submission) = Submission::from_form(fields)
        && !untrack(|| inbox.is_off(submission.action))
    {
        if matches!(submission.action, Action::Send | Action::Respond)
            && event_target::<HtmlFormElement>(event).matches(".joined, .signs") == Ok(true)
        {
            let others = super::find_all("form:is(.joined, .signs)")
                .into_iter()
                .filter_map(|form| as_a_step(&form.unchecked_into()));
            submission
                .fields
                .extend(others.filter(|(name, _)| !name.ends_with(&submission.target.to_string())));
        }
        // Back should return to this item, even if the URL named only its list.
        let pinned = untrack(|| inbox.pinned());
        if pinned != inbox.place.get_untracked()
            && super::in_sight("#item").is_some()
            && !inbox.moves.navigating.get_untracked()
        {
            let replace =
                |history: History| history.replace_state_with_url(&JsValue::NULL, "", Some(&pinned.href()));
            let _ = window().history().and_then(replace);
        }
        let _ = super::find(".menus :popover-open").map(|menu| menu.hide_popover());
        inbox.submit(submission);
    }
}

/// Makes a form's submit handler. It calls `answered` once the server has taken or refused the form.
pub fn submit_then(inbox: Inbox, answered: impl Fn() + Send + Sync + 'static) -> impl Fn(SubmitEvent) + Copy {
    let is_waiting = StoredValue::new(false);
    Effect::new(move || {
        if inbox.actions.acting.get().is_none() && std::mem::take(&mut *is_waiting.write_value()) {
            answered();
        }
    });
    move |event: SubmitEvent| {
        submit(inbox, &event);
        is_waiting.set_value(inbox.actions.acting.get_untracked().is_some());
    }
}

/// Shows the list that the search form describes.
pub fn search(inbox: Inbox, form: &HtmlFormElement) {
    let mut place = InboxRoute::of(inbox.place.get_untracked().view, None);
    read(form).iter().for_each(|(name, value)| place.set(name, value));
    inbox.go(place);
}
