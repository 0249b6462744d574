//! Markdown as the HTML that a site generator would make of it.

mod containers;
mod heading_ids;

use super::generator::Generator;
use heading_ids::HeadingIds;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, html};

pub(super) use containers::Fences;

/// `markdown` must have no front matter. `title` is the one from the front matter, if any.
pub(super) fn to_html(
    markdown: &str,
    title: Option<&str>,
    generator: Generator,
    is_mdx: bool,
) -> String {
    let options = Options::ENABLE_TABLES
        | Options::ENABLE_STRIKETHROUGH
        | Options::ENABLE_FOOTNOTES
        | Options::ENABLE_TASKLISTS
        | Options::ENABLE_DEFINITION_LIST
        | Options::ENABLE_HEADING_ATTRIBUTES;
    let markdown =
        containers::to_commonmark(markdown, is_mdx || generator == Generator::Docusaurus);
    let mut events: Vec<_> = Parser::new_ext(&markdown, options).collect();
    let mut ids = HeadingIds::new(generator);
    for at in 0..events.len() {
        if let Event::Start(Tag::Heading { id: None, .. }) = events[at] {
            let made = ids.next(&heading_text(&events[at..]));
            if let Event::Start(Tag::Heading { id, .. }) = &mut events[at] {
                *id = Some(made.into());
            }
        }
    }
    let title = title.map(|title| element("h1", title));
    let mut page = String::from("<main>");
    html::push_html(&mut page, title.into_iter().flatten().chain(with_code_tabs(events)));
    page
}

fn element(name: &str, text: &str) -> [Event<'static>; 3] {
    let [open, close] = [format!("<{name}>"), format!("</{name}>")];
    [Event::Html(open.into()), Event::Text(text.to_owned().into()), Event::Html(close.into())]
}

fn heading_text(events: &[Event]) -> String {
    let inside = events.iter().take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    let texts = inside.filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) => Some(&**text),
        _ => None,
    });
    texts.collect()
}

/// In VitePress, a fence such as "```sh [Linux]" names the tab that its code is in.
fn with_code_tabs(events: Vec<Event>) -> Vec<Event> {
    let (mut all, mut is_in_tab) = (Vec::new(), false);
    for event in events {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) = &event
            && let Some((_, name)) = info.strip_suffix(']').and_then(|own| own.rsplit_once(" ["))
        {
            all.push(Event::Html("<details>".into()));
            all.extend(element("summary", name));
            is_in_tab = true;
        }
        let ends_tab = event == Event::End(TagEnd::CodeBlock) && std::mem::take(&mut is_in_tab);
        all.push(event);
        all.extend(ends_tab.then(|| Event::Html("</details>".into())));
    }
    all
}
