//! Reads a rating of up to ten, as shops write it.

/// A rating in tenths of a star.
pub(super) type Rating = u32;

/// How well a lower-case name suits a review's rating, from 0 for not at all.
pub(super) fn name_fit(name: &str) -> u8 {
    const CLEAR: [&str; 7] = ["rating", "stars", "star", "评分", "星级", "打分", "星"];
    let words = || name.split(|c: char| !c.is_alphabetic());
    let is_clear = words().any(|word| word == "star")
        || CLEAR.iter().any(|&known| known != "star" && name.contains(known));
    match name {
        _ if CLEAR.contains(&name) => 3,
        _ if is_clear => 2,
        _ => u8::from(words().any(|word| ["score", "overall", "分数", "得分"].contains(&word))),
    }
}

/// Reads ★★★★☆, "4.0 out of 5 stars", 4星 or 四星. A bare 4 or 4/5 counts only in a column that
/// `is_named` like a rating.
pub(super) fn parse(cell: &str, is_named: bool) -> Option<Rating> {
    if !cell.is_empty() && cell.chars().all(|c| "★⭐☆\u{fe0f} ".contains(c)) {
        return Some(10 * cell.matches(['★', '⭐']).count().min(10) as u32);
    }
    let in_chinese = ["一星", "二星", "三星", "四星", "五星"].iter().position(|&name| name == cell);
    if let Some(index) = in_chinese.filter(|_| is_named) {
        return Some(10 * (index as u32 + 1));
    }
    let unit = cell.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ',');
    let stars: f64 = cell[..cell.len() - unit.len()].replace(',', ".").parse().ok()?;
    let unit = unit.to_lowercase().replace(|c: char| c.is_ascii_digit() || " .-".contains(c), "");
    let is_stars = ["star", "stars", "outofstars", "星", "颗星", "★"].contains(&unit.as_str());
    let is_bare = ["", "/", "outof", "分"].contains(&unit.as_str());
    // A score below 1 is a share, such as a model's confidence.
    let is_in_range = stars == 0.0 || (1.0..=10.0).contains(&stars) || stars == 0.5;
    (is_in_range && (is_stars || is_bare && is_named)).then(|| (10.0 * stars).round() as u32)
}
