//! Markdown as the HTML that a site generator would make of it.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, html};
use std::collections::HashMap;

/// `None` if its front matter keeps it out of the index.
pub(super) fn to_html(markdown: &str) -> Option<String> {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_HEADING_ATTRIBUTES
        | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS
        | Options::ENABLE_PLUSES_DELIMITED_METADATA_BLOCKS;
    let mut events: Vec<_> = Parser::new_ext(markdown, options).collect();
    let front_matter = match events.first() {
        Some(Event::Start(Tag::MetadataBlock(_))) => {
            text_until(&events, |end| matches!(end, TagEnd::MetadataBlock(_)))
        }
        _ => String::new(),
    };
    let field = |wanted: &str| {
        let mut fields = front_matter.lines().filter_map(|line| line.split_once([':', '=']));
        let (_, value) = fields.find(|(name, _)| name.trim_end().eq_ignore_ascii_case(wanted))?;
        Some(value.trim().trim_matches(['"', '\'']))
    };
    let is_set = |name| field(name).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    if is_set("noindex")
        || is_set("draft")
        || field("robots").is_some_and(|robots| robots.contains("noindex"))
    {
        return None;
    }

    let mut seen = HashMap::new();
    for at in 0..events.len() {
        if let Event::Start(Tag::Heading { id: None, .. }) = events[at] {
            let slug = slug(
                &text_until(&events[at..], |end| matches!(end, TagEnd::Heading(_))),
                &mut seen,
            );
            if let Event::Start(Tag::Heading { id, .. }) = &mut events[at] {
                *id = Some(slug.into());
            }
        }
    }
    let title = field("title").map(|title| {
        [Event::Html("<h1>".into()), Event::Text(title.into()), Event::Html("</h1>".into())]
    });
    let mut page = String::new();
    html::push_html(&mut page, title.into_iter().flatten().chain(events));
    Some(page)
}

fn text_until(events: &[Event], is_end: impl Fn(&TagEnd) -> bool) -> String {
    let inside = events.iter().take_while(|event| !matches!(event, Event::End(end) if is_end(end)));
    let texts = inside.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(&**text),
        _ => None,
    });
    texts.collect()
}

/// A heading's id as GitHub makes it, which most generators follow.
fn slug(heading: &str, seen: &mut HashMap<String, usize>) -> String {
    let kept = heading
        .trim()
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
    let slug = kept.replace(' ', "-");
    match *seen.entry(slug.clone()).and_modify(|count| *count += 1).or_default() {
        0 => slug,
        count => format!("{slug}-{count}"),
    }
}
