//! Rewrites what generators add to Markdown's lines, such as notes and tabs, as plain Markdown and HTML.

/// Containers within more than this many others are read as text.
const MAX_DEPTH: usize = 32;
/// Lines that stand for a table of contents, or for another file.
const PLACEHOLDERS: [&str; 4] = ["[toc]", "[[toc]]", "[[_toc_]]", "--8<--"];

/// Follows the fences around code, line by line.
#[derive(Default)]
pub(in crate::indexer) struct Fences(Option<String>);

impl Fences {
    /// Whether the next line is code, or one of its fences.
    pub fn is_code(&mut self, line: &str) -> bool {
        let line = line.trim_start_matches([' ', '\t', '>']).trim_end();
        let sign = line.chars().next().filter(|sign| ['`', '~'].contains(sign));
        let (fence, rest) = line.split_at(line.find(|c| Some(c) != sign).unwrap_or(line.len()));
        match &self.0 {
            Some(opening) if fence.starts_with(opening) && rest.is_empty() => self.0 = None,
            Some(_) => {}
            None if fence.len() >= 3 && !rest.contains('`') => self.0 = Some(fence.into()),
            None => return false,
        }
        true
    }
}

struct Container {
    /// The indent of its opening line, which its HTML gets too.
    margin: usize,
    /// The indent of its text in the source, known from the first line.
    indent: Option<usize>,
    /// The indent of its opening line in the source, if it ends where the text is back at that.
    ends_at: Option<usize>,
}

pub(super) fn to_commonmark(markdown: &str, has_imports: bool) -> String {
    let (mut text, mut fences, mut open) =
        (String::new(), Fences::default(), Vec::<Container>::new());
    let mut is_in_import = false;
    let close = |text: &mut String, container: Container| {
        *text += &format!("\n{}</details>\n\n", " ".repeat(container.margin));
    };
    for line in markdown.lines() {
        let content = line.trim_start_matches([' ', '\t']);
        let indent = line[..line.len() - content.len()].replace('\t', "    ").len();
        if content.is_empty() {
            is_in_import = false;
            text.push('\n');
            continue;
        }
        while let Some(ended) = open.pop_if(|own| own.ends_at.is_some_and(|outer| indent <= outer))
        {
            close(&mut text, ended);
        }
        let margin = open.last_mut().map_or(indent, |own| {
            own.margin + indent.saturating_sub(*own.indent.get_or_insert(indent))
        });
        let spaces = " ".repeat(margin);
        if fences.is_code(content) {
            text += &format!("{spaces}{content}\n");
            continue;
        }
        let content = content.trim_end();
        is_in_import |= has_imports && (line.starts_with("import ") || line.starts_with("export "));
        let lower = content.to_lowercase();
        if is_in_import || PLACEHOLDERS.iter().any(|own| lower.split(' ').next() == Some(own)) {
            text.push('\n');
        } else if is_closing(content) {
            open.pop().into_iter().for_each(|ended| close(&mut text, ended));
        } else if let Some((name, is_indented)) =
            opening(content).filter(|_| open.len() < MAX_DEPTH)
        {
            let name = name.replace('&', "&amp;").replace('<', "&lt;");
            text += &format!("\n{spaces}<details><summary>{name}</summary>\n\n");
            open.push(Container { margin, indent: None, ends_at: is_indented.then_some(indent) });
        } else {
            text += &format!("{spaces}{}\n", without_alert(content));
        }
    }
    text
}

fn is_closing(line: &str) -> bool {
    line.len() >= 3 && line.bytes().all(|byte| byte == b':')
        || line == "///"
        || ["</TabItem>", "</Tabs>"].contains(&line)
}

/// If the line opens a note or a tab, returns its name and whether its end is marked by indentation.
fn opening(line: &str) -> Option<(&str, bool)> {
    if ["!!! ", "??? ", "???+ ", "=== \"", "===! ", "===+ "]
        .iter()
        .any(|sign| line.starts_with(sign))
    {
        return Some((quoted(line).unwrap_or_default(), true));
    }
    if (line.starts_with("<TabItem") || line.starts_with("<Tabs"))
        && line.find('>') == Some(line.len() - 1)
    {
        let label = ["label=", "value="].iter().find_map(|name| quoted(line.split_once(name)?.1));
        return Some((label.unwrap_or_default(), false));
    }
    // The kind comes first, as in ":::tip[Title]", "::: tip Title" and "/// tab | Title".
    let rest =
        line.strip_prefix(":::").or(line.strip_prefix("/// "))?.trim_start_matches([':', ' ']);
    let name = rest.find([' ', '[']).map_or("", |end| &rest[end..]);
    Some((name.trim_matches([' ', '[', ']', '|']), false))
}

fn quoted(text: &str) -> Option<&str> {
    let start = text.find(['"', '\''])?;
    text[start + 1..].split(&text[start..=start]).next()
}

/// GitHub's `> [!NOTE]` only chooses how the quotation is drawn.
fn without_alert(line: &str) -> String {
    let rest = line
        .strip_prefix('>')
        .and_then(|rest| rest.trim_start().strip_prefix("[!")?.split_once(']'));
    match rest.filter(|(kind, _)| kind.bytes().all(|byte| byte.is_ascii_alphabetic())) {
        Some((_, text)) => format!(">{text}"),
        None => line.into(),
    }
}
