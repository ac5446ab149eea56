//! The first block of IR in the manual is a file test. Each later one starts with `; after PASS`, and shows that pass's result.

use crate::Outcome;

const PAGE: &str = include_str!("../../../../docs/architecture.md");

pub fn check() -> Outcome {
    let mut blocks = PAGE.split("```ir\n").skip(1).filter_map(|rest| rest.split("```").next());
    let passes = crate::check(blocks.next().ok_or("the page has no IR")?)?;
    for block in blocks {
        let (pass, shown) =
            block.strip_prefix("; after ").and_then(|it| it.split_once('\n')).ok_or("which pass?")?;
        let (_, text) =
            passes.iter().rfind(|(name, _)| name == pass).ok_or(format!("there was no pass `{pass}`"))?;
        // The page may leave lines out, and memory effects.
        let mut actual = text.lines().map(|line| line.split(" with (").next().unwrap_or(line));
        for line in shown.lines().filter(|line| line.trim() != "...") {
            let code = line.split("  ; ").next().unwrap_or(line).trim_end();
            if !actual.any(|it| it == code) {
                return Err(format!("after {pass}, the page shows\n{code}\nbut the program is{text}"));
            }
        }
    }
    Ok(())
}
