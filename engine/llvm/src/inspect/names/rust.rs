//! rustc's symbols, in both its manglings.

/// `17h`, sixteen digits and `E` end a symbol of the older mangling.
const HASH_LENGTH: usize = 20;

/// The path, without hashes, and without the suffix that makes a private symbol unique.
pub fn demangle(symbol: &str) -> Option<String> {
    let end = match symbol.get(..2)? {
        "_R" => symbol.find('.').unwrap_or(symbol.len()),
        "_Z" => symbol.match_indices("17h").map(|(start, _)| start + HASH_LENGTH).find(|&end| {
            symbol.get(..end).is_some_and(|it| it.ends_with('E'))
                && matches!(symbol.as_bytes().get(end), None | Some(b'.'))
        })?,
        _ => return None,
    };
    rustc_demangle::try_demangle(&symbol[..end]).ok().map(|name| format!("{name:#}"))
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn both_manglings_are_read_and_that_of_cxx_is_not() {
        let legacy = "_ZN29_$LT$a..Q$u20$as$u20$a..S$GT$1f17hb0bace0c059d0a6fE.0123.4";
        assert_eq!(demangle(legacy).as_deref(), Some("<a::Q as a::S>::f"));
        assert_eq!(
            demangle("_RNvCsfLfy6EI15iL_7___rustc12___rust_alloc.1").as_deref(),
            Some("__rustc::__rust_alloc")
        );
        assert_eq!(demangle("_ZN5Eigen8internal4initEv"), None);
    }
}
