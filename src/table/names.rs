//! What a column's name says about it.

use unicode_normalization::UnicodeNormalization;

/// What a column is for, and the names that people give it.
pub(super) struct Purpose {
    /// The name that wins over all the others.
    pub plain: &'static str,
    names: &'static [&'static str],
}

#[rustfmt::skip]
pub(super) const TEXT: Purpose = Purpose {
    plain: "text",
    names: &[
        "text", "review", "comment", "sentence", "message", "content", "body", "feedback", "tweet", "post",
        "文本", "评论", "评价", "内容", "正文", "留言", "反馈", "句子",
    ],
};

#[rustfmt::skip]
pub(super) const LABEL: Purpose = Purpose {
    plain: "label",
    names: &["label", "sentiment", "class", "category", "emotion", "polarity", "target", "标签", "情感", "情绪", "类别"],
};

/// Words that stand before a name and leave no doubt that it is one.
const QUALIFIERS: [&str; 12] = [
    "customer", "user", "client", "guest", "product", "full", "用户", "客户", "顾客", "买家",
    "商品", "产品",
];

/// How well a name fits a purpose, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    /// It ends in a known name, as `num_comments` and "Great review" do.
    Ending,
    /// All its words are known, as in "Review Text" or 用户评论.
    Compound,
    Known,
    Plain,
}

impl Purpose {
    pub fn fit(&self, name: &str) -> Option<Fit> {
        let name = name.trim();
        // A sentence that happens to end in "review" is no name, and nor is an uncut row.
        if name.len() > 40 || name.contains([',', ';', '\t', '|', '，']) {
            return None;
        }
        let words = self.words(name);
        let (last, before) = words.split_last().filter(|(last, _)| self.knows(last))?;
        let is_known = |word: &String| self.knows(word) || QUALIFIERS.contains(&word.as_str());
        match before {
            [] if last == self.plain => Some(Fit::Plain),
            [] => Some(Fit::Known),
            _ if before.iter().all(is_known) => Some(Fit::Compound),
            _ => (name.split(' ').count() <= 3).then_some(Fit::Ending),
        }
    }

    /// Whether a cell is such a name, and could hardly be someone's text.
    pub fn is_surely(&self, cell: &str) -> bool {
        let is_identifier = || cell.is_ascii() && !cell.trim().contains(' ');
        self.fit(cell).is_some_and(|fit| fit > Fit::Ending || is_identifier())
    }

    fn knows(&self, word: &str) -> bool {
        self.names.contains(&word.strip_suffix('s').unwrap_or(word)) || self.names.contains(&word)
    }

    /// The words of `review_text`, `reviewText` or 用户评论, folded.
    fn words(&self, name: &str) -> Vec<String> {
        let mut spaced = String::new();
        for c in name.nfkc() {
            if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
                spaced.push(' ');
            }
            spaced.push(c);
        }
        for known in self.names.iter().filter(|known| !known.is_ascii()) {
            spaced = spaced.replace(known, &format!(" {known} "));
        }
        let mut words: Vec<_> = spaced.split([' ', '_', '-', '.']).map(fold).collect();
        words.retain(|word| !word.is_empty());
        // A full stop ends a text, not a name.
        if name.ends_with('.') { Vec::new() } else { words }
    }
}

/// The columns called `name`, in any letter case unless one is spelled exactly so.
pub(super) fn named(header: &[String], name: &str) -> Vec<usize> {
    let having = |test: &dyn Fn(&String) -> bool| -> Vec<usize> {
        (0..header.len()).filter(|&column| test(&header[column])).collect()
    };
    let (exact, folded) = (having(&|cell| cell == name), fold(name));
    if exact.is_empty() { having(&|cell| fold(cell) == folded) } else { exact }
}

fn fold(name: &str) -> String {
    name.trim().nfkc().flat_map(char::to_lowercase).collect()
}
