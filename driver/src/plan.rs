//! Decides what clang is given besides the user's own arguments.

use crate::Result;
use crate::command_line::{Argument, CommandLine, Language};
use crate::options::Options;
use std::ffi::OsString;
use std::io::IsTerminal;
use std::path::PathBuf;

/// Through which the plugin gets its settings, as a comma-separated list.
pub const ENGINE_VARIABLE: &str = "ENZYME_CC_ENGINE";

/// Makes clang track source positions, and emit no debug information for them. It must come before
/// the user's own `-Rpass`, which then wins.
const TRACK_POSITIONS: &str = "-Rpass=^$";

/// How the options start that may use those positions too. Without one, the plugin drops them, and
/// the optimiser does not pay for carrying them.
const NEEDS_POSITIONS: [&str; 11] = [
    "-R",
    "-Xclang",
    "-mllvm",
    "-fsave-optimization-record",
    "-foptimization-record",
    "-fprofile",
    "-fauto-profile",
    "-fpseudo-probe",
    "-ftest-coverage",
    "-coverage",
    "--coverage",
];

/// Runs the front end as for `-O1`, the least level at which it emits type metadata and the bodies of
/// all inline functions, with the macros of `-O0`. The plugin then makes the rest that of `-O0`.
const FRONT_END_AT_O1: [&str; 4] = ["-Xclang", "-O1", "-U__OPTIMIZE__", "-fno-inline"];
const NO_LIFETIMES: [&str; 2] = ["-Xclang", "-disable-lifetime-markers"];

#[derive(Debug, Default)]
pub struct Plan {
    pub arguments: Vec<OsString>,
    pub engine: Vec<&'static str>,
}

pub fn plan(
    line: &CommandLine,
    options: &Options,
    is_cxx: bool,
    plugin: impl FnOnce() -> Result<PathBuf>,
    needs_cxx_runtime: impl FnOnce() -> bool,
) -> Result<Plan> {
    let mut plan = Plan::default();
    let mut after: Vec<&str> = Vec::new();

    let wants_libraries = line.links() && !line.has(&["-nostdlib", "-nodefaultlibs", "-nostdlib++", "-r"]);
    let links_cxx = !is_cxx && wants_libraries && needs_cxx_runtime();
    // As `clang++`, clang would compile C files as C++. It turns `-lstdc++` into the runtime in use.
    if links_cxx && line.has_input_in(&[Language::C]) {
        after.extend(["-lstdc++", "-lm"]);
    } else if is_cxx || links_cxx {
        plan.arguments.push("--driver-mode=g++".into());
    }

    if line.has_input_in(&[Language::C, Language::Cxx, Language::Ir]) {
        let mut load = OsString::from("-fpass-plugin=");
        load.push(plugin()?);
        let mut ours = vec![TRACK_POSITIONS];
        let is_plain_o0 = !line.optimises()
            && !line.arguments.iter().any(|argument| {
                argument
                    .value_of("-Xclang")
                    .is_some_and(|flag| flag.to_string_lossy().starts_with("-disable-"))
            });
        if is_plain_o0 {
            ours.extend(FRONT_END_AT_O1);
            // Sanitizers use lifetimes at every level.
            ours.extend(
                NO_LIFETIMES
                    .iter()
                    .filter(|_| !line.options().any(|option| option.starts_with("-fsanitize="))),
            );
        }
        let is_relaxed = line.switch(&["-fno-strict-aliasing"], &["-fstrict-aliasing"]) == Some(true);
        after.extend(is_relaxed.then_some("-fstrict-aliasing"));
        plan.arguments.extend(["--start-no-unused-arguments".into(), load]);
        plan.arguments.extend(ours.into_iter().chain(["--end-no-unused-arguments"]).map(OsString::from));

        let settings = [
            ("unoptimised", is_plain_o0),
            ("types-are-hints", is_relaxed || !line.optimises()),
            (
                "positions-are-ours",
                !line.options().any(|option| NEEDS_POSITIONS.iter().any(|start| option.starts_with(start))),
            ),
            ("strong-zero", options.enzyme_strong_zero),
            ("globals-inactive", options.enzyme_globals_inactive),
            ("undefined-inactive", options.enzyme_undefined_inactive),
            ("print", options.enzyme_print),
            ("print-analysis", options.enzyme_print_analysis),
            ("colour", has_colour(line)),
        ];
        plan.engine = settings.into_iter().filter(|setting| setting.1).map(|setting| setting.0).collect();
    }

    let end_of_options = line.arguments.iter().position(|argument| argument.option() == Some("--"));
    let (before, inputs) = line.arguments.split_at(end_of_options.unwrap_or(line.arguments.len()));
    // An option that lacks its value must stay last, for clang to report.
    let after =
        after.into_iter().filter(|_| !before.last().is_some_and(Argument::lacks_value)).map(OsString::from);
    let words =
        |arguments: &[Argument]| arguments.iter().flat_map(Argument::words).cloned().collect::<Vec<_>>();
    plan.arguments.extend(words(before).into_iter().chain(after).chain(words(inputs)));
    Ok(plan)
}

fn has_colour(line: &CommandLine) -> bool {
    let always = ["-fcolor-diagnostics", "-fdiagnostics-color", "-fdiagnostics-color=always"];
    let never = ["-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color=never"];
    line.switch(&always, &never)
        .unwrap_or_else(|| std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command_line::tests::line;

    fn planned(text: &str, needs_cxx_runtime: bool) -> String {
        let plan =
            plan(&line(text), &Options::default(), false, || Ok("P".into()), || needs_cxx_runtime).unwrap();
        let arguments = plan
            .arguments
            .iter()
            .map(|word| word.to_str().unwrap())
            .filter(|word| !word.ends_with("unused-arguments"));
        arguments
            .chain(plan.engine.into_iter().filter(|name| name.contains("types")))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn only_compilations_get_the_plugin() {
        assert_eq!(planned("-O2 -c a.c", false), "-fpass-plugin=P -Rpass=^$ -O2 -c a.c");
        assert_eq!(planned("a.o b.s -o c", false), "a.o b.s -o c");
    }

    #[test]
    fn relaxed_aliasing_keeps_types_as_hints() {
        assert!(
            planned("-O2 -fno-strict-aliasing -c a.c", false)
                .ends_with("a.c -fstrict-aliasing types-are-hints")
        );
    }

    #[test]
    fn the_cxx_runtime_never_turns_c_into_cxx() {
        assert_eq!(planned("a.o", true), "--driver-mode=g++ a.o");
        assert_eq!(planned("-O1 a.c b.o", true), "-fpass-plugin=P -Rpass=^$ -O1 a.c b.o -lstdc++ -lm");
        assert_eq!(planned("-r a.o", true), "-r a.o");
    }
}
