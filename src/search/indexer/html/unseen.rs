//! Removes from a page what a visitor does not read as its text.

use super::document::{
    SAMPLED_NODES, detach, is_cell, next_element, outermost, parent, previous_element, selector,
    style, surroundings,
};
use super::pagefind;
use super::panels::{Panels, is_in_heading, tab};
use scraper::{ElementRef, Html};

const NAVIGATION_NODES: usize = 5000;
/// Pages hide text by moving it this far or further, in any unit.
const OFF_SCREEN: f32 = -9000.0;

pub(super) fn remove(document: &mut Html, panels: &Panels) {
    let is_undisplayed = |element| is_undisplayed(element) && panels.name(element).is_none();
    let unseen = outermost(document.root_element(), |element| {
        let is_unread = || {
            is_undisplayed(element)
                || is_blank(element) && panels.name(element).is_none()
                || is_struck(element)
                || is_control(element)
                || is_navigation(element)
                || is_ornament(element)
        };
        // A body is hidden only until its script has run.
        pagefind::is_ignored(element) || element.value().name() != "body" && is_unread()
    });
    let mut nodes = Vec::new();
    for element in unseen {
        // An emptied cell keeps the others in their columns, and an emptied link may be an anchor.
        match is_cell(element) && !is_undisplayed(element) || element.value().name() == "a" {
            true => nodes.extend(element.children().map(|child| child.id())),
            false => nodes.push(element.id()),
        }
    }
    detach(document, nodes);
}

/// Whether it takes up no room on the page.
fn is_undisplayed(element: ElementRef) -> bool {
    let never = selector!(
        "script, style, noscript, template, iframe, object, video, audio, canvas, rp, rt, annotation, \
        desc, dialog:not([open]), [popover]"
    );
    // Tailwind and Bootstrap hide an element on phones, and show it again by a class for wider screens.
    let shows_again = |class: &str| {
        let is_for_width =
            class.contains(':') || class.starts_with("d-") && class.matches('-').count() > 1;
        is_for_width
            && ["block", "flex", "grid", "inline", "table", "cell", "row"]
                .iter()
                .any(|own| class.ends_with(own))
    };
    let by_class = selector!(".hidden, .d-none, .is-hidden, .hide").matches(&element)
        && !element.value().classes().any(shows_again);
    // Docusaurus closes its `details` by a style on all that follows the summary.
    let is_folded = selector!("details > summary + :last-child").matches(&element);
    never.matches(&element)
        || by_class
        || element.attr("hidden").is_some_and(|hidden| !hidden.eq_ignore_ascii_case("until-found"))
        || declared(element, "display") == "none" && !is_folded
}

/// The value that its `style` gives the property, or nothing. The last one counts, unless another is
/// important.
fn declared(element: ElementRef, property: &str) -> String {
    let style = style(element);
    let values = style.split(';').filter_map(|own| own.strip_prefix(property)?.strip_prefix(':'));
    let value = values.max_by_key(|own| own.ends_with("!important"));
    value.unwrap_or_default().trim_end_matches("!important").to_owned()
}

/// Whether its `style` leaves nothing to see. A low opacity does not count, as it often starts an
/// animation.
fn is_styled_away(element: ElementRef) -> bool {
    let length = |property| {
        declared(element, property).trim_end_matches(char::is_alphabetic).parse::<f32>().ok()
    };
    let is_off_screen = |property| length(property).is_some_and(|own| own <= OFF_SCREEN);
    ["hidden", "collapse"].contains(&declared(element, "visibility").as_str())
        || declared(element, "content-visibility") == "hidden"
        || ["left", "top", "text-indent"].into_iter().any(is_off_screen)
        // Children may set a size of their own.
        || length("font-size") == Some(0.0) && element.child_elements().next().is_none()
}

/// Whether it is there for only some readers. Of an icon and its words for a screen reader, the words
/// are kept.
fn is_blank(element: ElementRef) -> bool {
    let for_screen_readers =
        selector!(".sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text");
    let icon = selector!("[aria-hidden=true], .material-icons, [class^=material-symbols]");
    let neighbours = [previous_element(element), next_element(element)];
    let mut neighbours = neighbours.iter().flatten();
    let is_in_cell = || surroundings(element).any(is_cell);
    if for_screen_readers.matches(&element) {
        let is_in_link = parent(element).is_some_and(|outer| outer.value().name() == "a");
        return is_in_link
            || !is_in_cell() && !neighbours.any(|other| other.attr("aria-hidden") == Some("true"));
    }
    if icon.matches(&element) {
        return !parent(element).is_some_and(is_cell) || neighbours.next().is_some();
    }
    is_styled_away(element) || selector!(".invisible").matches(&element)
}

/// Struck text is what no longer holds, such as an earlier price.
fn is_struck(element: ElementRef) -> bool {
    let struck = selector!(
        "s, del, strike, .line-through, .text-decoration-line-through, .strike, .strikethrough, .struck, \
        .old-price, .price-old, .was-price, .price-was, .compare-at-price, .price--compare"
    );
    struck.matches(&element) || style(element).contains("line-through")
}

fn is_control(element: ElementRef) -> bool {
    let controls = selector!(
        "select, textarea, datalist, form label, emo-chat, [role=dialog], [role=alertdialog], [role=toolbar], \
        [role=tooltip], #cookie-banner, .cookie-banner, #cookie-consent, .cookie-consent"
    );
    // An accordion's question is often a button in a heading.
    controls.matches(&element)
        || tab().matches(&element)
        || element.value().name() == "button" && !is_in_heading(element)
}

fn is_navigation(element: ElementRef) -> bool {
    let navigation = selector!(
        "nav, search, [role=navigation], [role=search], [role=menu], [role=menubar], .navheader, .navfooter, \
        .toctree-wrapper, .indextable, .modindextable, .genindex-jumpbox, .modindex-jumpbox, \
        .theme-doc-footer, .theme-doc-version-badge, .md-source-file, .VPDocFooter, .VPLocalNav, #markdown-toc"
    );
    let names =
        ["nav", "navbar", "menu", "sidebar", "breadcrumb", "breadcrumbs", "toc", "pagination"];
    let is_named =
        element.value().classes().chain(element.value().id()).any(|name| names.contains(&name));
    // A class such as "menu" may be a restaurant's, so the element must also be mostly links.
    navigation.matches(&element) || is_named && is_mostly_links(element)
}

fn is_mostly_links(element: ElementRef) -> bool {
    let (mut in_links, mut all) = (0, 0);
    for (count, node) in element.descendants().enumerate() {
        // Something so large is rather the whole page, which only starts with its navigation.
        if count > NAVIGATION_NODES
            || ElementRef::wrap(node).is_some_and(|own| own.value().name() == "main")
        {
            return false;
        }
        let Some(text) = node.value().as_text() else { continue };
        let letters = text.matches(char::is_alphanumeric).count();
        let around = node.parent().and_then(ElementRef::wrap).into_iter().flat_map(surroundings);
        in_links += around.filter(|outer| outer.value().name() == "a").take(1).count() * letters;
        all += letters;
    }
    2 * in_links >= all
}

/// What generators put around text: a heading's permalink, a footnote's mark, and the language and the
/// line numbers of code.
fn is_ornament(element: ElementRef) -> bool {
    let ornaments = selector!(
        ".headerlink, .viewcode-link, .footnote-reference, .footnote-definition-label, .footnote > .label, \
        [role=doc-noteref], [role=doc-backlink]:not(.toc-backref), sup > a[href^='#'], a[href^='#'] > sup, \
        [class*=language-] > .lang, .linenos, .lineno, td.gutter, .line > .ln, .boring, .mermaid"
    );
    let texts =
        || element.descendants().take(SAMPLED_NODES).filter_map(|node| node.value().as_text());
    let is_number =
        || texts().all(|text| text.chars().all(|c| c.is_ascii_digit() || c.is_whitespace()));
    ornaments.matches(&element)
        || selector!("a[href^='#']").matches(&element)
            && !texts().any(|text| text.contains(char::is_alphanumeric))
        || (selector!("td:first-child:not(:last-child) > pre").matches(&element)
            || style(element).contains("user-select:none")
                && surroundings(element).any(|outer| outer.value().name() == "code"))
            && is_number()
}
