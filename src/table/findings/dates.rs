//! Reads the year and the month of a date, as shops and spreadsheets write it.

use std::ops::RangeInclusive;

/// A month, counted from January of the year 0.
pub(super) type Month = u32;

const YEARS: RangeInclusive<u32> = 1900..=2099;
/// A longer cell is a text that happens to hold a date.
const LONGEST_BYTES: usize = 64;
#[rustfmt::skip]
const MONTH_NAMES: [&str; 12] = [
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december",
];
/// The days from Excel's day 0 to the start of 1970.
const EXCEL_EPOCH: u64 = 25_569;

/// A date's year, and its month under each [`DateOrder`]. These differ only for a date like 01/02/2024.
pub(super) struct Date {
    pub year: u32,
    if_day_first: u32,
    if_month_first: u32,
}

#[derive(Clone, Copy)]
pub(super) enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl Date {
    fn plain(year: u32, month: u32) -> Self {
        Self { year, if_day_first: month, if_month_first: month }
    }

    pub fn month(&self, order: DateOrder) -> Option<Month> {
        let month = match order {
            DateOrder::DayFirst => self.if_day_first,
            DateOrder::MonthFirst => self.if_month_first,
        };
        (1..=12).contains(&month).then(|| 12 * self.year + month - 1)
    }
}

impl DateOrder {
    /// The order that a column's days over 12 show. There is none if it would be a guess.
    pub fn of<'a>(dates: impl Iterator<Item = &'a Date> + Clone) -> Option<Self> {
        let fits = |order: Self| dates.clone().all(|date| date.month(order).is_some());
        let is_plain = dates.clone().all(|date| date.if_day_first == date.if_month_first);
        match (fits(Self::DayFirst), fits(Self::MonthFirst)) {
            (true, false) => Some(Self::DayFirst),
            (false, true) => Some(Self::MonthFirst),
            _ => is_plain.then_some(Self::DayFirst),
        }
    }
}

/// How well a lower-case name suits the date of a review, from 0 for not at all.
pub(super) fn name_fit(name: &str) -> u8 {
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    let is_date = has(&["date", "time", "datum", "created", "posted", "_at", "日期", "时间"]);
    let is_of_review = has(&["review", "comment", "creat", "post", "评", "发布"]);
    u8::from(is_date) + u8::from(is_date && (is_of_review || name == "date"))
}

/// A bare number is a date only in a column that `is_named` like one.
pub(super) fn parse(cell: &str, is_named: bool) -> Option<Date> {
    if cell.len() > LONGEST_BYTES {
        return None;
    }
    let date = match cell.parse::<f64>() {
        Ok(number) => from_number(number as u64).filter(|_| is_named),
        Err(_) => with_month_name(cell).or_else(|| in_digits(cell, is_named)),
    }?;
    let has_month = date.month(DateOrder::DayFirst).or(date.month(DateOrder::MonthFirst)).is_some();
    (YEARS.contains(&date.year) && has_month).then_some(date)
}

/// Reads Excel's count of days, 20240131, or Unix time in seconds or milliseconds.
fn from_number(number: u64) -> Option<Date> {
    let mut days = match number {
        32_874..73_000 => number - EXCEL_EPOCH,
        19_000_101..21_000_000 => {
            return Some(Date::plain(number as u32 / 10_000, number as u32 / 100 % 100));
        }
        600_000_000..4_000_000_000 => number / 86_400,
        600_000_000_000..4_000_000_000_000 => number / 86_400_000,
        _ => return None,
    };
    for year in 1970..=*YEARS.end() {
        let february = if year % 4 == 0 { 29 } else { 28 };
        for (month, length) in (1..).zip([31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]) {
            match days.checked_sub(length) {
                Some(left) => days = left,
                None => return Some(Date::plain(year, month)),
            }
        }
    }
    None
}

fn digit_runs(cell: &str) -> Vec<&str> {
    cell.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).collect()
}

/// Reads a date like "March 5, 2024" or "5-Mar-24".
fn with_month_name(cell: &str) -> Option<Date> {
    let cell = cell.to_lowercase();
    let mut words = cell.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() >= 3);
    let month =
        words.find_map(|word| MONTH_NAMES.iter().position(|name| name.starts_with(word)))?;
    let runs = digit_runs(&cell);
    let mut years = runs.iter().filter_map(|run| run.parse().ok());
    let year = years.find(|year| YEARS.contains(year)).or_else(|| match runs[..] {
        [_, year] if cell.contains('-') => short_year(year),
        _ => None,
    })?;
    Some(Date::plain(year, month as u32 + 1))
}

/// Reads a date like 2024-03-05, 2024年3月, 5.3.2024 or 3/5/24, with or without a time after it.
fn in_digits(cell: &str, is_named: bool) -> Option<Date> {
    let mark = cell.trim_start_matches(|c: char| c.is_ascii_digit()).chars().next()?;
    if !cell.starts_with(|c: char| c.is_ascii_digit()) || !"-/.年".contains(mark) {
        return None;
    }
    let runs = digit_runs(cell);
    let number = |index: usize| runs.get(index)?.parse::<u32>().ok();
    if runs[0].len() == 4 {
        // Without a day or a name, 2024-07 may be an order's number.
        let has_day = number(2).is_some_and(|day| day <= 31);
        let is_date = runs.get(1)?.len() <= 2 && (has_day || is_named || mark == '年');
        return is_date.then_some(Date::plain(number(0)?, number(1)?));
    }
    let (first, second) = (number(0)?, number(1)?);
    // Without a name, 1.2.10 may be a version.
    let year = match runs.get(2)?.len() {
        4 => number(2)?,
        _ if is_named || mark == '/' => short_year(runs[2])?,
        _ => return None,
    };
    // No country that writes dates with dots puts the month first.
    let if_month_first = if mark == '.' { second } else { first };
    (first.max(second) <= 31).then_some(Date { year, if_day_first: second, if_month_first })
}

fn short_year(digits: &str) -> Option<u32> {
    let year: u32 = digits.parse().ok().filter(|_| digits.len() == 2)?;
    Some(year + if year < 70 { 2000 } else { 1900 })
}
