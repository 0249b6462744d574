//! A schema's `pattern`, which may have lookarounds that no grammar here can hold.
//!
//! regex-syntax reads no lookarounds, so each is parsed as a group with a reserved name.

use llguidance::regex_to_lark;
use regex_syntax::hir::{Capture, Class, Hir, HirKind, Look, Repetition};
use std::collections::BTreeSet;

const LOOKAROUNDS: [&str; 4] = ["(?=", "(?!", "(?<=", "(?<!"];
const GROUP_NAME: &str = "__look";
const FOLDED_CLASS_BYTES: usize = 400;

pub(super) struct Pattern {
    hir: Hir,
    /// Whether llguidance could not read it as it was written.
    is_respelled: bool,
}

struct Lookaround<'a> {
    is_behind: bool,
    is_negative: bool,
    inner: &'a Hir,
}

fn lookaround(hir: &Hir) -> Option<Lookaround<'_>> {
    let HirKind::Capture(Capture { name: Some(name), sub, .. }) = hir.kind() else { return None };
    let kind: usize = name.strip_prefix(GROUP_NAME)?.get(..1)?.parse().ok()?;
    Some(Lookaround { is_behind: kind >= 2, is_negative: kind % 2 == 1, inner: sub })
}

/// Spells what JavaScript has and regex-syntax lacks: lookarounds, `[^]`, and a bare `[` in a class.
fn respell(source: &str) -> String {
    let (mut spelled, mut rest, mut is_in_class) = (String::new(), source, false);
    while let Some(next) = rest.chars().next() {
        let kind = LOOKAROUNDS.iter().position(|opening| rest.starts_with(opening));
        if let Some(kind) = kind.filter(|_| !is_in_class) {
            spelled += &format!("(?P<{GROUP_NAME}{kind}_{}>", rest.len());
            rest = &rest[LOOKAROUNDS[kind].len()..];
            continue;
        }
        if let Some(after) = rest.strip_prefix("[^]").filter(|_| !is_in_class) {
            (spelled, rest) = (spelled + r"[\s\S]", after);
            continue;
        }
        if is_in_class && next == '[' && !rest.starts_with("[:") {
            spelled.push('\\');
        }
        is_in_class = next == '[' || is_in_class && next != ']';
        let length = rest.chars().take(1 + usize::from(next == '\\')).map(char::len_utf8).sum();
        spelled += &rest[..length];
        rest = &rest[length..];
    }
    spelled
}

/// A pattern's length, for the limits. Where case is ignored a class counts for much more, since
/// each of its characters is then looked up.
pub(super) fn weight(source: &str) -> usize {
    let mut flags = source.split("(?").skip(1).flat_map(|rest| rest.split([':', ')']).next());
    let ignores_case =
        flags.any(|own| own.contains('i') && own.chars().all(|flag| "imsRUux-".contains(flag)));
    let classes = ["[", r"\p", r"\P"].map(|opening| source.matches(opening).count());
    source.len() + usize::from(ignores_case) * FOLDED_CLASS_BYTES * classes.iter().sum::<usize>()
}

impl Pattern {
    /// The error is a cause, in a few words.
    pub fn parse(source: &str) -> Result<Self, String> {
        let respelled = respell(source);
        // As in JavaScript, `\d` and `\w` are ASCII.
        let hir = regex_syntax::parse(&regex_to_lark(&respelled, "dw")).map_err(|cause| {
            let cause = cause.to_string();
            let cause = cause.rsplit("error: ").next().unwrap_or_default();
            format!("its pattern cannot be read ({cause})")
        })?;
        Ok(Self { hir, is_respelled: respelled != source })
    }

    /// The longest text that the pattern can force, with its least counts written out.
    pub fn forced_length(&self) -> usize {
        fn length(hir: &Hir) -> usize {
            let inner = hir.kind().subs().iter().map(length);
            match hir.kind() {
                HirKind::Literal(text) => text.0.len(),
                HirKind::Class(_) => 1,
                HirKind::Concat(_) => inner.fold(0, usize::saturating_add),
                HirKind::Repetition(Repetition { min, .. }) => {
                    inner.sum::<usize>().saturating_mul(*min.max(&1) as usize)
                }
                _ => inner.max().unwrap_or(0),
            }
        }
        length(&self.hir)
    }

    /// Plain patterns that every match of this one also matches, or `None` if it is plain itself.
    /// A lookahead at the start becomes a pattern of its own. Other assertions are left out.
    pub fn loosened(&self) -> Option<Vec<String>> {
        let mut has_changed = self.is_respelled;
        let mut plain = vec![loosen(&self.hir, true, true, &mut has_changed)];
        if let HirKind::Concat(parts) = self.hir.kind()
            && let [start, rest @ ..] = &parts[..]
            && *start.kind() == HirKind::Look(Look::Start)
        {
            for look in rest.iter().map_while(lookaround) {
                if !look.is_behind && !look.is_negative {
                    let inner = loosen(look.inner, false, true, &mut has_changed);
                    plain.push(Hir::concat(vec![start.clone(), inner]));
                }
            }
        }
        has_changed.then(|| plain.iter().map(Hir::to_string).collect())
    }

    /// Whether the pattern matches anywhere in `text`, or `None` once `steps` have run out.
    pub fn is_found_in(&self, text: &str, steps: &mut usize) -> Option<bool> {
        let mut search = Search { text, steps };
        let starts = search.boundaries(text.len());
        Some(!search.ends(&self.hir, starts)?.is_empty())
    }
}

/// llguidance takes `^` only at a pattern's start, and `$` only at its end.
fn loosen(hir: &Hir, at_start: bool, at_end: bool, has_changed: &mut bool) -> Hir {
    match hir.kind() {
        HirKind::Look(Look::Start) if at_start => hir.clone(),
        HirKind::Look(Look::End) if at_end => hir.clone(),
        kind if matches!(kind, HirKind::Look(_)) || lookaround(hir).is_some() => {
            *has_changed = true;
            Hir::empty()
        }
        HirKind::Capture(group) => loosen(&group.sub, at_start, at_end, has_changed),
        HirKind::Repetition(own) => {
            Hir::repetition(own.with(loosen(&own.sub, false, false, has_changed)))
        }
        HirKind::Alternation(branches) => Hir::alternation(
            branches.iter().map(|each| loosen(each, at_start, at_end, has_changed)).collect(),
        ),
        HirKind::Concat(parts) => {
            let part = |(index, each)| {
                let is_last = index + 1 == parts.len();
                loosen(each, at_start && index == 0, at_end && is_last, has_changed)
            };
            Hir::concat(parts.iter().enumerate().map(part).collect())
        }
        _ => hir.clone(),
    }
}

type Places = BTreeSet<usize>;

/// Follows all ways to match at once, so that it never backtracks.
struct Search<'a> {
    text: &'a str,
    steps: &'a mut usize,
}

impl Search<'_> {
    fn boundaries(&self, last: usize) -> Places {
        (0..=last).filter(|&at| self.text.is_char_boundary(at)).collect()
    }

    /// Where a match of `hir` can end, if it begins at one of `starts`.
    fn ends(&mut self, hir: &Hir, starts: Places) -> Option<Places> {
        *self.steps = self.steps.checked_sub(starts.len() + 1)?;
        if let Some(look) = lookaround(hir) {
            return self.passing(look, starts);
        }
        let (text, bytes) = (self.text, self.text.as_bytes());
        let past = |length: &dyn Fn(usize) -> Option<usize>| {
            Some(starts.iter().filter_map(|&at| Some(at + length(at)?)).collect())
        };
        match hir.kind() {
            HirKind::Empty => Some(starts),
            HirKind::Literal(own) => {
                past(&|at| bytes[at..].starts_with(&own.0).then_some(own.0.len()))
            }
            HirKind::Class(class) => past(&|at| {
                text[at..].chars().next().filter(|&c| is_in(class, c)).map(char::len_utf8)
            }),
            HirKind::Look(look) => past(&|at| holds(*look, bytes, at).then_some(0)),
            HirKind::Capture(group) => self.ends(&group.sub, starts),
            HirKind::Concat(parts) => parts.iter().try_fold(starts, |at, each| self.ends(each, at)),
            HirKind::Alternation(branches) => {
                branches.iter().try_fold(Places::new(), |mut all, each| {
                    all.extend(self.ends(each, starts.clone())?);
                    Some(all)
                })
            }
            HirKind::Repetition(Repetition { min, max, sub, .. }) => {
                let mut latest = (0..*min).try_fold(starts, |at, _| self.ends(sub, at))?;
                let mut all = latest.clone();
                for _ in *min..max.unwrap_or(u32::MAX) {
                    latest = self.ends(sub, latest)?;
                    latest.retain(|&at| all.insert(at));
                    if latest.is_empty() {
                        break;
                    }
                }
                Some(all)
            }
        }
    }

    fn passing(&mut self, look: Lookaround, starts: Places) -> Option<Places> {
        let behind = match look.is_behind {
            true => self.ends(look.inner, self.boundaries(self.text.len()))?,
            false => Places::new(),
        };
        let mut passing = Places::new();
        for at in starts {
            let is_found = match look.is_behind {
                true => behind.contains(&at),
                false => !self.ends(look.inner, Places::from([at]))?.is_empty(),
            };
            passing.extend((is_found != look.is_negative).then_some(at));
        }
        Some(passing)
    }
}

fn is_in(class: &Class, c: char) -> bool {
    match class {
        Class::Unicode(own) => {
            let index = own.ranges().partition_point(|range| range.end() < c);
            own.ranges().get(index).is_some_and(|range| range.start() <= c)
        }
        Class::Bytes(own) => {
            own.iter().any(|range| (range.start().into()..=range.end().into()).contains(&c))
        }
    }
}

fn holds(look: Look, text: &[u8], at: usize) -> bool {
    let is_word =
        |byte: Option<&u8>| byte.is_some_and(|&own| own == b'_' || own.is_ascii_alphanumeric());
    let (before, after) = (text[..at].last(), text.get(at));
    match look {
        Look::Start => before.is_none(),
        Look::End => after.is_none(),
        Look::StartLF | Look::StartCRLF => before.is_none_or(|&byte| byte == b'\n'),
        Look::EndLF | Look::EndCRLF => after.is_none_or(|&byte| byte == b'\n'),
        Look::WordAsciiNegate | Look::WordUnicodeNegate => is_word(before) == is_word(after),
        _ => is_word(before) != is_word(after),
    }
}
