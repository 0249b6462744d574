//! Turns findings into the report's page. The template escapes every value, and has no script.

use emochat_core::Language;
use emochat_engine::{AspectOpinion, Theme};
use emochat_table::{Grouping, Tally};
use minijinja::{Environment, context};
use serde::Serialize;

use crate::files::Texts;

const TEMPLATE: &str = include_str!("report.html");
/// The rows that are shown for each label of an aspect, the surest first.
const EXAMPLES: usize = 10;
/// How much of a text is shown on each side of its quote.
const CONTEXT_BYTES: usize = 150;

/// `texts`, `labels` and `opinions` have one item for each of the file's rows.
pub struct Findings {
    pub texts: Vec<String>,
    /// Positive, neutral and negative.
    pub label_names: Vec<String>,
    pub labels: Vec<Option<String>>,
    pub aspects: Vec<String>,
    pub opinions: Vec<Vec<AspectOpinion>>,
    pub themes: Vec<Theme>,
}

/// The labels of whole texts, or of one aspect.
#[derive(Serialize)]
struct Series<'a> {
    aspect: Option<&'a str>,
    tally: Tally,
    /// For each grouping, each group's tally.
    grouped: Vec<Vec<Tally>>,
    /// For each label, some texts as the part before the quote, the quote and the part after it.
    examples: Vec<Vec<[String; 3]>>,
}

pub fn render(findings: &Findings, file: &Texts, language: Language) -> String {
    let groupings = file.table.groupings();
    let overall = Vec::from_iter(findings.labels.iter().map(Option::as_ref));
    let mut aspects =
        Vec::from_iter(findings.aspects.iter().map(|own| findings.of_aspect(own, &groupings)));
    aspects.sort_by_key(|series| std::cmp::Reverse(series.tally.rows));
    let theme = |theme: &Theme| {
        let rows = |share: f64| (share * theme.rows.len() as f64).round() as usize;
        let each_row =
            theme.labels.iter().flat_map(|(label, share)| vec![Some(label); rows(*share)]);
        context! { name => theme.name, quotes => theme.quotes, tally => Tally::of(&findings.names(), each_row) }
    };
    let grouping = |own: &Grouping| context! { kind => own.kind, names => own.names, column => file.table.header[own.column] };
    let page = context! {
        language => language.code(),
        file => file.path.file_name().map(|name| name.to_string_lossy()).filter(|name| name != "-"),
        labels => findings.label_names,
        blank => overall.iter().filter(|label| label.is_none()).count(),
        overall => findings.series(None, &overall, &groupings),
        aspects,
        themes => Vec::from_iter(findings.themes.iter().map(theme)),
        groupings => Vec::from_iter(groupings.iter().map(grouping)),
    };
    // The name's ending turns escaping on.
    Environment::new()
        .render_named_str("report.html", TEMPLATE, page)
        .expect("the template is a constant")
}

impl Findings {
    fn names(&self) -> Vec<&String> {
        self.label_names.iter().collect()
    }

    fn series<'a>(
        &self,
        aspect: Option<&'a str>,
        labels: &[Option<&String>],
        groupings: &[Grouping],
    ) -> Series<'a> {
        let (names, given) = (self.names(), || labels.iter().copied());
        let grouped = groupings.iter().map(|grouping| grouping.tallies(&names, given())).collect();
        Series { aspect, tally: Tally::of(&names, given()), grouped, examples: Vec::new() }
    }

    fn of_aspect<'a>(&self, aspect: &'a str, groupings: &[Grouping]) -> Series<'a> {
        let opinions = self.opinions.iter().map(|all| all.iter().find(|own| own.aspect == aspect));
        let labels = Vec::from_iter(opinions.clone().map(|opinion| Some(&opinion?.label)));
        let mut said =
            Vec::from_iter(opinions.zip(&self.texts).filter_map(|(own, text)| Some((own?, text))));
        said.sort_by(|(a, a_text), (b, b_text)| {
            b.confidence.total_cmp(&a.confidence).then(a_text.cmp(b_text))
        });
        said.dedup_by_key(|(_, text)| *text);
        let examples = |label: &String| {
            let own = said.iter().filter(|(opinion, _)| opinion.label == *label).take(EXAMPLES);
            own.map(|(opinion, text)| excerpt(text, &opinion.quote)).collect()
        };
        let examples = self.label_names.iter().map(examples).collect();
        Series { examples, ..self.series(Some(aspect), &labels, groupings) }
    }
}

fn excerpt(text: &str, quote: &str) -> [String; 3] {
    let (before, after) = text.split_once(quote).unwrap_or_default();
    let start = before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES));
    let end = after.floor_char_boundary(CONTEXT_BYTES);
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    [
        [mark(start > 0), &before[start..]].concat(),
        quote.into(),
        [&after[..end], mark(end < after.len())].concat(),
    ]
}
