//! Tallies, groups by date and rating, and suggested aspects.

use emochat_table::{GroupKind, Tally, aspect_columns, percentages, suggest_aspects};

use super::read;

/// The kind of grouping that a column gives, and the group of each of its cells.
fn grouped(name: &str, cells: &str) -> Option<(GroupKind, String)> {
    let rows: String = cells.split('|').map(|cell| format!("It was fine\t{cell}\n")).collect();
    let grouping = read("a.tsv", &format!("text\t{name}\n{rows}")).groupings().pop()?;
    let names =
        grouping.of_row.iter().map(|group| group.map_or("", |group| &grouping.names[group]));
    Some((grouping.kind, Vec::from_iter(names).join("|")))
}

#[test]
fn shares_add_up_to_100_and_each_is_within_a_point() {
    assert_eq!(percentages(&[3, 3, 2]), [38, 37, 25]);
    assert_eq!(percentages(&[0, 0]), [0, 0]);
    for n in 1..4096 {
        let counts = [n % 8, n / 8 % 8, n / 64 % 8, n / 512];
        let (shares, total) = (percentages(&counts), counts.iter().sum::<usize>() as f64);
        assert_eq!(shares.iter().sum::<u32>(), 100, "{counts:?}");
        let is_near =
            |(share, count)| (f64::from(share) - 100.0 * count as f64 / total).abs() < 1.0;
        assert!(shares.into_iter().zip(counts).all(is_near), "{counts:?}");
    }
}

#[test]
fn dates_give_the_same_months_however_they_are_written() {
    for (name, cells) in [
        ("when", "2024-02-29||2024-03-01T08:00:00Z"),
        ("when", "2024/2/29 23:59||2024/3/1"),
        ("when", "2024年2月29日||2024年3月"),
        ("when", "29/02/2024||01/03/2024"),
        ("when", "2/29/24||3/1/24 8:00 PM"),
        ("when", "09.02.2024||01.03.2024"),
        ("when", "29-Feb-24||Reviewed in Canada on March 1, 2024"),
        ("Review date", "20240229||20240301"),
        ("date", "45351||45352.5"),
        ("createdTime", "1709251199||1709251200000"),
        ("评论时间", "2024-02||2024-03"),
    ] {
        assert_eq!(
            grouped(name, cells),
            Some((GroupKind::Month, "2024-02||2024-03".into())),
            "{cells}"
        );
    }
}

#[test]
fn a_month_is_never_guessed_and_many_months_become_years() {
    assert_eq!(grouped("date", "01/02/2024|03/04/2024"), None);
    assert_eq!(
        grouped("date", "01/02/2023|03/04/2024"),
        Some((GroupKind::Year, "2023|2024".into()))
    );
    let months = Vec::from_iter((0..37).map(|n| format!("{}-{}-01", 2020 + n / 12, n % 12 + 1)));
    assert_eq!(grouped("date", &months.join("|")).unwrap().0, GroupKind::Year);
}

#[test]
fn ratings_are_read_however_they_are_written() {
    for (name, cells) in [
        ("Stars", "1|4|5"),
        ("star_rating", "1.0|4,0|5"),
        ("score", "1/5|4/5|5/5"),
        ("verdict", "1.0 out of 5 stars|4 stars|5-star"),
        ("verdict", "★☆☆☆☆|★★★★☆|⭐⭐⭐⭐⭐"),
        ("评分", "一星|4星|5分"),
    ] {
        assert_eq!(grouped(name, cells), Some((GroupKind::Rating, "1|4|5".into())), "{cells}");
    }
}

#[test]
fn other_numbers_are_neither_dates_nor_ratings() {
    for (name, cells) in [
        ("quantity", "1|4|5"),
        ("start", "1|4|5"),
        ("order", "45351|45399"),
        ("order", "2024-07|2024-08"),
        ("version", "1.2.10|1.3.11"),
        ("score", "0.93|0.5|0.12"),
        ("rating", "5|5"),
    ] {
        assert_eq!(grouped(name, cells), None, "{name}: {cells}");
    }
}

#[test]
fn rows_are_tallied_by_the_reviews_own_month_and_by_stars() {
    let table = read(
        "a.csv",
        "order date,review date,text,stars
2023-01-01,2023-12-05,Good one,5
2023-02-01,2024-02-01,Bad one,1
2023-03-01,2024-02-09,Bad again,5
2023-04-01,2024-02-11,No label,",
    );
    let [months, stars] = &table.groupings()[..] else { panic!("two groupings were expected") };
    let (labels, given) = (["good", "bad"], [Some("good"), Some("bad"), Some("bad"), None]);
    let counts =
        |tallies: Vec<Tally>| Vec::from_iter(tallies.into_iter().map(|tally| tally.counts));
    assert_eq!(months.names, ["2023-12", "2024-01", "2024-02"]);
    assert_eq!(counts(months.tallies(&labels, given)), [[1, 0], [0, 0], [0, 2]]);
    assert_eq!(counts(stars.tallies(&labels, given)), [[0, 1], [1, 1]]);
    assert_eq!(
        Tally::of(&labels, given),
        Tally { rows: 3, counts: vec![1, 2], percentages: vec![33, 67] }
    );
}

#[test]
fn aspects_are_suggested_from_the_texts_in_their_language() {
    let phones = ["The battery lasts", "Batteries die, and the SCREENS crack", "Fine"];
    assert_eq!(suggest_aspects(phones), ["battery", "screen", "quality", "price", "service"]);
    assert_eq!(
        suggest_aspects(["很好吃", "味道不错，就是送餐太慢", "ok"])[..3],
        ["口味", "配送", "质量"]
    );
}

#[test]
fn an_aspect_never_takes_the_column_of_another_result() {
    let aspects = ["food", "Label", "emo_label"].map(String::from);
    assert_eq!(aspect_columns(&aspects), ["food", "emo_Label", "emo_emo_label"]);
}
