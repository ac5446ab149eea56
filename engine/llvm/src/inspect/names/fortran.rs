//! flang's symbols as the source has them.

/// How the symbols of its runtime start.
pub const RUNTIME: &str = "_FortranA";

pub fn demangle(symbol: &str) -> Option<String> {
    symbol.strip_prefix(RUNTIME).map(of_runtime).or_else(|| of_program(symbol.strip_prefix("_Q")?))
}

/// `CppSumComplex10` is `sum`, and `ErfcScaled8` is `erfc_scaled`.
fn of_runtime(name: &str) -> String {
    let name = name.trim_start_matches("Cpp").trim_start_matches("io");
    let end = ["Real", "Complex", "Integer", "Dim", "_"]
        .iter()
        .filter_map(|ty| name.find(ty))
        .filter(|&at| at > 0)
        .min();
    let name = &name[..end.unwrap_or(name.len())];
    let name = if name == "Norm2" { name } else { name.trim_end_matches(|last: char| last.is_ascii_digit()) };
    let mut spelled = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !spelled.is_empty() {
            spelled.push('_');
        }
        spelled.push(letter.to_ascii_lowercase());
    }
    spelled
}

/// Names are in lower case, and a capital before each says what it names: `MoceanPstep` is `ocean::step`.
fn of_program(name: &str) -> Option<String> {
    let parts: Vec<&str> = name.split(['M', 'S', 'F', 'P', 'E']).filter(|part| !part.is_empty()).collect();
    let is_plain = |part: &&str| !part.contains(|letter: char| letter.is_ascii_uppercase());
    (!parts.is_empty() && parts.iter().all(is_plain)).then(|| parts.join("::"))
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn symbols_get_their_fortran_names() {
        for (symbol, name) in [
            ("_QMoceanFstepPflux", "ocean::step::flux"),
            ("_FortranACppSumComplex10", "sum"),
            ("_FortranAErfcScaled8", "erfc_scaled"),
            ("_FortranANorm2_16", "norm2"),
        ] {
            assert_eq!(demangle(symbol).as_deref(), Some(name));
        }
        assert_eq!([demangle("_QQmain"), demangle("step_")], [None, None]);
    }
}
