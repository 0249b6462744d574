//! Tabs and accordions. Their text is hidden until a visitor clicks, but it is there to be read.

use super::document::{
    NodeId, next_element, parent, previous_element, select, selector, surroundings,
};
use super::text::name_of;
use scraper::{ElementRef, Html, Selector};
use std::collections::{HashMap, VecDeque};

/// Besides ARIA's, these are the tabs of Bootstrap, Sphinx, Material for MkDocs and VitePress.
pub(super) fn tab() -> &'static Selector {
    selector!(
        "[role=tab], [data-toggle=tab], [data-bs-toggle=tab], .sd-tab-label, .tab-label, \
        .tabbed-set > label, .tabbed-labels > label, .vp-code-group > .tabs > label"
    )
}

fn tab_panel() -> &'static Selector {
    selector!(
        "[role=tabpanel], .tab-pane, .sd-tab-content, .tab-label + .tab-content, .tabbed-block, \
        .tabbed-set > label + .tabbed-content, .vp-code-group > .blocks > *"
    )
}

/// The elements that a click shows, each with the name on its tab or button. That name is empty where
/// the page has it as a heading.
pub(super) struct Panels(HashMap<NodeId, String>);

impl Panels {
    pub fn find(document: &Html) -> Self {
        let with_ids = select(document, selector!("[id]"));
        let by_id: HashMap<_, _> =
            with_ids.filter_map(|own| Some((own.value().id()?, own))).collect();
        let mut panels = in_order(document);
        for panel in select(document, tab_panel()) {
            let label = panel.attr("aria-labelledby").and_then(|id| by_id.get(id));
            panels.extend(label.map(|&label| (panel.id(), name_on(label))));
        }
        let controls = selector!(
            "[role=tab], [aria-expanded]:not([aria-haspopup]), [data-toggle=tab], [data-bs-toggle=tab], \
            [data-toggle=collapse], [data-bs-toggle=collapse]"
        );
        for control in select(document, controls) {
            let ids = ["aria-controls", "data-bs-target", "data-target", "href"]
                .map(|name| control.attr(name));
            let named =
                ids.into_iter().flatten().find_map(|id| by_id.get(id.trim_start_matches('#')));
            let panel = named.copied().or_else(|| after_button(control));
            panels.extend(panel.map(|panel| (panel.id(), name_on(control))));
        }
        Self(panels)
    }

    pub fn name(&self, element: ElementRef) -> Option<&str> {
        self.0.get(&element.id()).map(String::as_str)
    }
}

/// Pairs tabs with their panels by order alone, since many have no ids.
fn in_order(document: &Html) -> HashMap<NodeId, String> {
    let (mut panels, mut follows_tab) = (HashMap::new(), false);
    // The rows of tabs that still lack panels. A row within a panel is the last.
    let mut rows: Vec<VecDeque<ElementRef>> = Vec::new();
    for element in document.root_element().descendent_elements() {
        if tab().matches(&element) {
            match rows.last_mut().filter(|_| follows_tab) {
                Some(row) => row.push_back(element),
                None => rows.push([element].into()),
            }
            follows_tab = true;
        } else if tab_panel().matches(&element) {
            let neighbours = [previous_element(element), next_element(element)];
            let is_alone = !neighbours.iter().flatten().any(|other| tab_panel().matches(other));
            let is_selected = |tab: &ElementRef| tab.attr("aria-selected") == Some("true");
            // Some pages hold only the panel of the selected tab.
            let tab = rows.last_mut().and_then(|row| {
                let selected = (is_alone && follows_tab).then(|| row.iter().position(is_selected));
                row.remove(selected.flatten().unwrap_or(0))
            });
            rows.pop_if(|row| row.is_empty());
            panels.insert(element.id(), tab.map(name_on).unwrap_or_default());
            follows_tab = false;
        }
    }
    panels
}

/// An accordion's button that names no panel opens what comes after it, or after its heading.
fn after_button(control: ElementRef) -> Option<ElementRef> {
    let is_button = control.value().name() == "button" && !tab().matches(&control);
    next_element(control).or_else(|| next_element(parent(control)?)).filter(|_| is_button)
}

fn name_on(control: ElementRef) -> String {
    let name = name_of(control);
    let says_nothing =
        ["read more", "show more", "more", "展开", "更多"].contains(&name.to_lowercase().as_str());
    if says_nothing || is_in_heading(control) && !tab().matches(&control) {
        String::new()
    } else {
        name
    }
}

pub(super) fn is_in_heading(element: ElementRef) -> bool {
    surroundings(element)
        .any(|outer| selector!("h2, h3, h4, h5, h6, dt, summary, th").matches(&outer))
}
