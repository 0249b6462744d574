//! Tells whether two URLs lead to the same page, however the host spells them.

use percent_encoding::percent_decode_str;

/// The folders and the name of a page, without origin, query, fragment, `index.html` or extension.
pub(super) fn path_of(url: &str) -> Vec<String> {
    let url = url.split(['?', '#']).next().unwrap_or_default();
    let path = match url.split_once("//").filter(|(scheme, _)| !scheme.contains('/')) {
        Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
        None => url,
    };
    let path = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let path =
        [".html", ".htm", ".md"].iter().find_map(|end| path.strip_suffix(end)).unwrap_or(&path);
    let names = path.split('/').filter(|name| !["", ".", ".."].contains(name));
    let mut names = Vec::from_iter(names.map(String::from));
    names.pop_if(|last| last == "index");
    names
}

/// Which of `pages` is at `url`. An index does not always know the folder that its site is served
/// from, so the longest path that `url` ends with counts.
pub(super) fn position_of<'a>(url: &str, pages: impl Iterator<Item = &'a str>) -> Option<usize> {
    let wanted = path_of(url);
    let fits = |path: &[String]| wanted.ends_with(path) && path.is_empty() == wanted.is_empty();
    let paths =
        pages.enumerate().filter(|(_, own)| !own.is_empty()).map(|(at, own)| (at, path_of(own)));
    paths.filter(|(_, path)| fits(path)).max_by_key(|(_, path)| path.len()).map(|(at, _)| at)
}

#[cfg(test)]
mod tests {
    use super::position_of;

    #[test]
    fn a_page_is_found_however_its_address_is_spelled() {
        let pages = [
            "/",
            "/tents/",
            "/tents/aspen.html",
            "/aspen.html",
            "https://a.example/%E8%8C%B6.html",
        ];
        for (url, expected) in [
            ("https://a.example", Some(0)),
            ("http://localhost:8000/index.html?from=/tents/", Some(0)),
            ("https://a.example/tents/index.html", Some(1)),
            ("/tents", Some(1)),
            ("https://a.example/shop/Tents/aspen#sizes", Some(2)),
            ("//a.example/aspen/", Some(3)),
            ("/茶", Some(4)),
            ("/basket.html", None),
        ] {
            assert_eq!(position_of(url, pages.into_iter()), expected, "{url}");
        }
    }
}
