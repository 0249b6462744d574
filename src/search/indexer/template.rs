//! Removes template syntax from a page's source: Liquid, Jinja, Hugo's shortcodes and MDX's comments.

use super::front_matter::text_of;
use super::markdown::Fences;
use serde_json::Value;
use std::collections::HashSet;
use std::ops::Range;

/// Stands where a template would have put words that cannot be known here.
const UNKNOWN: &str = "…";
/// A longer tag is taken for text, so that an opening brace is never followed far.
const TAG_BYTES: usize = 2000;
const DELIMITERS: [(&str, &str); 11] = [
    ("{{<", ">}}"),
    ("{{%", "%}}"),
    ("{{", "}}"),
    ("{%", "%}"),
    ("{# ", "#}"),
    ("{/*", "*/}"),
    // These set an element's attributes.
    ("{:", "}"),
    ("{.", "}"),
    ("{ .", "}"),
    ("{target=", "}"),
    ("{ width=", "}"),
];
/// Blocks whose text is not shown where it stands.
const UNSHOWN: [&str; 4] = ["comment", "capture", "macro", "schema"];
/// Tags that write nothing themselves.
const SILENT: [&str; 6] = ["assign", "set", "liquid", "break", "continue", "when"];

pub(super) struct Stripped {
    pub text: String,
    /// Whether a template would have put in text that is now missing.
    pub is_incomplete: bool,
}

struct Tag<'a> {
    place: Range<usize>,
    opening: &'a str,
    inside: &'a str,
}

impl<'a> Tag<'a> {
    fn name(&self) -> &'a str {
        self.inside
            .split(|c: char| c.is_whitespace() || c == '(' || c == '|')
            .next()
            .unwrap_or_default()
    }

    /// The name of the block that it ends, as `/note` and `endif` do.
    fn ends(&self) -> Option<&'a str> {
        self.inside.strip_prefix('/').or(self.inside.strip_prefix("end")).map(str::trim)
    }
}

/// `values` has the `site` and the `page` that variables are read from. Code is left as it is, unless
/// the generator `reads_code` too.
pub(super) fn strip(source: &str, values: &Value, reads_code: bool) -> Stripped {
    let tags = tags(source, reads_code);
    let blocks = HashSet::<&str>::from_iter(tags.iter().filter_map(Tag::ends));
    let (mut text, mut end, mut is_incomplete) = (String::new(), 0, false);
    let mut tags = tags.iter();
    while let Some(tag) = tags.next() {
        text += &source[end..tag.place.start];
        end = tag.place.end;
        let name = tag.name();
        let is_block = blocks.contains(name);
        match tag.opening {
            "{%" if name == "raw" && is_block => {
                let closing = tags
                    .find(|other| other.inside == "endraw")
                    .map_or(end..end, |own| own.place.clone());
                text += &source[end..closing.start];
                end = closing.end;
            }
            // Only a condition's first branch is kept, since two branches together say something else.
            "{%" if ["else", "elsif", "elif"].contains(&name) || tag.inside == "if false" => {
                is_incomplete = true;
                end = end_of_block(&mut tags, &["if", "ifversion", "unless", "case", "for"])
                    .unwrap_or(source.len());
            }
            "{%" | "{{<" | "{{%" if is_block && UNSHOWN.contains(&name) => {
                end = end_of_block(&mut tags, &[name]).unwrap_or(source.len());
            }
            "{%" | "{{<" | "{{%"
                if is_block && name == "highlight" || tag.ends() == Some("highlight") =>
            {
                text += "```"
            }
            "{%" | "{{<" | "{{%" if is_block && name == "tab" => {
                text += &format!("\n::: tab {}\n", tab_name(tag))
            }
            "{%" | "{{<" | "{{%" if tag.ends() == Some("tab") => text += "\n:::\n",
            "{%" | "{{<" | "{{%" if is_block || tag.ends().is_some() || SILENT.contains(&name) => {}
            "{{" | "{%" | "{{<" | "{{%" => {
                let value = values.pointer(&format!("/{}", name.replace('.', "/"))).map(text_of);
                let value = value.filter(|value| (1..TAG_BYTES).contains(&value.len()));
                is_incomplete |= value.is_none() && !text.ends_with("](");
                text += value.as_deref().unwrap_or(UNKNOWN);
            }
            // Kramdown replaces the list before this by a table of contents.
            "{:" if tag.inside == "toc" => text.truncate(text.trim_end().rfind('\n').unwrap_or(0)),
            _ => {}
        }
    }
    Stripped { text: text + &source[end..], is_incomplete }
}

/// Passes over the tags to the end of the open block, which is of one of these kinds.
fn end_of_block(tags: &mut std::slice::Iter<Tag>, kinds: &[&str]) -> Option<usize> {
    let mut depth = 1;
    let closing = tags.find(|tag| {
        depth += i32::from(kinds.contains(&tag.name()));
        depth -= i32::from(tag.ends().is_some_and(|name| kinds.contains(&name)));
        depth == 0
    });
    closing.map(|tag| tag.place.end)
}

fn tab_name<'a>(tag: &Tag<'a>) -> &'a str {
    tag.inside.split('"').nth(1).or(tag.inside.split(' ').next_back()).unwrap_or_default()
}

fn tags(source: &str, reads_code: bool) -> Vec<Tag<'_>> {
    let mut code = code_in(source).into_iter().peekable();
    let (mut tags, mut end) = (Vec::new(), 0);
    for (start, _) in source.match_indices('{') {
        while code.next_if(|place| place.end <= start).is_some() {}
        let is_in_code = code.peek().is_some_and(|place| place.contains(&start));
        let near = &source[start..source.floor_char_boundary(start + TAG_BYTES)];
        if start >= end
            && let Some(&(opening, closing)) =
                DELIMITERS.iter().find(|(opening, _)| near.starts_with(opening))
            && (!is_in_code || reads_code && ["{{", "{%"].contains(&opening))
            && let Some((inside, _)) = near[opening.len()..].split_once(closing)
        {
            end = start + opening.len() + inside.len() + closing.len();
            tags.push(Tag {
                place: start..end,
                opening,
                inside: inside.trim_matches(|c: char| c == '-' || c.is_whitespace()),
            });
        }
    }
    tags
}

/// The lines between fences, and the spans between backticks.
fn code_in(source: &str) -> Vec<Range<usize>> {
    let (mut places, mut fences, mut start) = (Vec::new(), Fences::default(), 0);
    for line in source.split_inclusive('\n') {
        if fences.is_code(line) {
            places.push(start..start + line.len());
        } else {
            let ticks = line.match_indices('`').filter(|&(at, _)| !line[..at].ends_with('`'));
            let ticks = Vec::from_iter(ticks.map(|(at, _)| start + at));
            places.extend(ticks.chunks_exact(2).map(|pair| pair[0]..pair[1]));
        }
        start += line.len();
    }
    places
}
