//! Decides what clang is given besides the user's own arguments.

use crate::cli::command_line::{Argument, CommandLine, Language};
use crate::cli::keys::Key;
use crate::config::{Config, Snapshots, checkpoint, steady_state};
use enzyme_cc_protocol::cuda::Cuda;
use enzyme_cc_protocol::{CacheSettings, FileSettings, Settings};
use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::PathBuf;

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
/// The same for CUDA's host alone, for which clang takes no `-Xclang`.
const HOST_AT_O1: [&str; 4] = ["-O1", "-U__OPTIMIZE__", "-fno-inline", "-fno-omit-frame-pointer"];
const NO_LIFETIMES: [&str; 2] = ["-Xclang", "-disable-lifetime-markers"];

const AS_CXX: &str = "--driver-mode=g++";

/// What the driver has found out about the files.
#[derive(Default)]
pub struct Inputs {
    /// Absent if nothing is compiled.
    pub plugin: Option<PathBuf>,
    pub may_hold_request: bool,
    /// What gives the front end our headers and attributes.
    pub front_end: Vec<OsString>,
    /// The driver is called as `enzyme-c++`.
    pub is_called_as_cxx: bool,
    pub cuda: Option<Cuda>,
    /// The compiler is flang.
    pub is_fortran: bool,
}

#[derive(Debug, Default)]
pub struct Plan {
    pub arguments: Vec<OsString>,
    pub engine: Settings,
    /// What to add if an object turns out to need the C++ runtime, so that one driver serves both languages.
    pub cxx_runtime: &'static [&'static str],
    pub device_link: Option<crate::cuda::DeviceLink>,
}

/// Our own arguments, which go around the user's.
#[derive(Default)]
struct Additions {
    before: Vec<&'static str>,
    after: Vec<&'static str>,
    file: FileSettings,
}

pub fn plan(line: &CommandLine, config: &Config, inputs: &Inputs) -> Plan {
    let mut ours = Additions::default();
    let mut arguments: Vec<OsString> = Vec::new();
    let mut cxx_runtime = cxx_runtime(line, inputs);
    if inputs.is_called_as_cxx && !inputs.is_fortran {
        arguments.push(AS_CXX.into());
    } else if line.has_input_in(&[Language::Cxx]) {
        ours.after.extend(std::mem::take(&mut cxx_runtime));
    }
    if let Some(plugin) = &inputs.plugin {
        ours.ask_for_positions(line);
        let load = [OsStr::new("-fpass-plugin="), plugin.as_os_str()].into_iter().collect();
        if inputs.is_fortran {
            arguments.extend([load].into_iter().chain(ours.before.into_iter().map(OsString::from)));
        } else {
            ours.ask_for_types(line, inputs);
            arguments.extend(["--start-no-unused-arguments".into(), load]);
            arguments
                .extend(ours.before.into_iter().chain(["--end-no-unused-arguments"]).map(OsString::from));
        }
    }

    let end_of_options = line.arguments.iter().position(|argument| argument.option() == Some("--"));
    let (first, last) = line.arguments.split_at(end_of_options.unwrap_or(line.arguments.len()));
    arguments.extend(first.iter().flat_map(Argument::words).cloned());
    // An option that lacks its value must stay last, for clang to report.
    if !first.last().is_some_and(Argument::lacks_value) {
        arguments.extend(inputs.front_end.iter().cloned());
        arguments.extend(ours.after.into_iter().map(OsString::from));
    }
    arguments.extend(last.iter().flat_map(Argument::words).cloned());
    let code_flags = crate::cli::code_flags::code_flags(line);
    let mut engine = Settings {
        report: config.path(Key::Report).map(PathBuf::into_os_string),
        remarks: wants_remarks(line),
        colour: has_colour(line),
        is_fortran: inputs.is_fortran,
        cuda: inputs.cuda.clone(),
        ..settings(config, ours.file)
    };
    engine.file.code_flags =
        if inputs.is_fortran { crate::compile::fortran::code_flags(code_flags) } else { code_flags };
    Plan { arguments, engine, cxx_runtime, device_link: None }
}

/// The arguments that add the C++ runtime to a link.
fn cxx_runtime(line: &CommandLine, inputs: &Inputs) -> &'static [&'static str] {
    if inputs.is_called_as_cxx
        || !line.links()
        || line.has(&["-nostdlib", "-nodefaultlibs", "-nostdlib++", "-r"])
    {
        &[]
    } else if line.has_input_in(&[Language::C]) || inputs.is_fortran {
        // As `clang++`, clang would compile C files as C++. It turns `-lstdc++` into the runtime in use.
        &["-lstdc++", "-lm"]
    } else {
        &[AS_CXX]
    }
}

/// Adds the user's settings to those of a file.
pub fn settings(config: &Config, mut file: FileSettings) -> Settings {
    for (name, snapshots) in config.list(Key::Checkpoints).iter().flat_map(|item| checkpoint(item)) {
        match snapshots {
            Snapshots::Count(count) => file.checkpoints.push((name, count)),
            Snapshots::Bytes(bytes) => file.checkpoint_budgets.push((name, bytes)),
        }
    }
    let steady_states = config.list(Key::SteadyStates);
    let steady_states = steady_states.iter().flat_map(|item| steady_state(item));
    Settings {
        file: FileSettings {
            auto_sparsity: config.is_on(Key::AutoSparsity),
            strong_zero: config.is_on(Key::StrongZero),
            tagged: config.is(Key::Shadows, "tagged"),
            check: config.is_on(Key::Check),
            trap_nan: config.is_on(Key::TrapNan),
            globals_inactive: config.is_on(Key::GlobalsInactive),
            undefined_inactive: config.is_on(Key::UndefinedInactive),
            inactive_functions: config.list(Key::InactiveFunctions),
            inactive_globals: config.list(Key::InactiveGlobals),
            steady_states: steady_states.map(|(name, tolerance)| (name, tolerance.to_bits())).collect(),
            tape_budget: config.size(Key::TapeBudget),
            snapshot_folder: config
                .path(Key::SnapshotFolder)
                .map(|folder| folder.to_string_lossy().into_owned()),
            ..file
        },
        embed: config.is_on(Key::Embed),
        cache: cache(config),
        time_report: config.is_on(Key::TimeReport),
        print: config.is_on(Key::Print),
        print_analysis: config.is_on(Key::PrintAnalysis),
        ..Settings::default()
    }
}

/// Absent if it is switched off, or if the user has no home.
fn cache(config: &Config) -> Option<CacheSettings> {
    let absolute = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let of_user = || {
        Some(
            absolute("XDG_CACHE_HOME")
                .or(absolute("HOME").map(|home| home.join(".cache")))?
                .join("enzyme-cc"),
        )
    };
    let folder = config.path(Key::CacheFolder).or_else(of_user).filter(|_| config.is_on(Key::Cache))?;
    Some(CacheSettings {
        folder: std::path::absolute(folder).ok()?.into(),
        most_bytes: u64::from(config.count(Key::CacheMegabytes)) << 20,
    })
}

impl Additions {
    fn ask_for_positions(&mut self, line: &CommandLine) {
        self.before.push(TRACK_POSITIONS);
        self.file.positions_are_ours = !any_starts(line, &NEEDS_POSITIONS);
    }

    /// Has the front end emit type metadata. At `-O0` that is costly, and changes C++ in small ways, so only a file with a request pays.
    fn ask_for_types(&mut self, line: &CommandLine, inputs: &Inputs) {
        let mut front_end_flags = line.arguments.iter().filter_map(|argument| argument.value_of("-Xclang"));
        let steers_passes = front_end_flags.any(|flag| flag.to_string_lossy().starts_with("-disable-"));
        let is_plain_o0 = inputs.may_hold_request && !line.optimises() && !steers_passes;
        if is_plain_o0 && inputs.cuda.as_ref().is_some_and(|cuda| cuda.has_own_level) {
            self.before.extend(HOST_AT_O1.into_iter().flat_map(|option| ["-Xarch_host", option]));
        } else if is_plain_o0 {
            self.before.extend(FRONT_END_AT_O1);
            // Sanitizers use lifetimes at every level.
            if !any_starts(line, &["-fsanitize="]) {
                self.before.extend(NO_LIFETIMES);
            }
        }
        let is_relaxed = line.switch(&["-fno-strict-aliasing"], &["-fstrict-aliasing"]) == Some(true);
        if is_relaxed {
            self.after.push("-fstrict-aliasing");
        }
        self.file.unoptimised = is_plain_o0;
        self.file.types_are_hints = is_relaxed || is_plain_o0;
    }
}

fn any_starts(line: &CommandLine, starts: &[&str]) -> bool {
    line.options().any(|option| starts.iter().any(|start| option.starts_with(start)))
}

/// The pattern is a regular expression, of which only the usual forms are recognised.
fn wants_remarks(line: &CommandLine) -> bool {
    let is_ours = |pattern: &str| pattern.contains("enzyme") || pattern.contains(".*");
    line.options().any(|option| option.strip_prefix("-Rpass=").is_some_and(is_ours))
}

fn has_colour(line: &CommandLine) -> bool {
    let always = ["-fcolor-diagnostics", "-fdiagnostics-color", "-fdiagnostics-color=always"];
    let never = ["-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color=never"];
    line.switch(&always, &never)
        .unwrap_or_else(|| std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
}

#[cfg(test)]
mod tests {
    use super::{Config, Inputs, plan};
    use crate::cli::command_line::tests::line;

    fn planned(text: &str) -> String {
        let plugin = text.contains(".c").then(|| "P".into());
        let inputs = Inputs { plugin, may_hold_request: text.contains("a.c"), ..Inputs::default() };
        let plan = plan(&line(text), &Config::default(), &inputs);
        let arguments = plan
            .arguments
            .iter()
            .map(|word| word.to_str().unwrap())
            .filter(|word| !word.ends_with("unused-arguments"));
        arguments
            .chain(plan.engine.file.types_are_hints.then_some("types-are-hints"))
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn only_files_with_requests_pay_for_types() {
        assert_eq!(planned("-O2 -c a.c"), "-fpass-plugin=P -Rpass=^$ -O2 -c a.c");
        assert_eq!(planned("-c b.c"), "-fpass-plugin=P -Rpass=^$ -c b.c");
        assert!(planned("-c a.c").contains("-Xclang -O1"));
    }

    #[test]
    fn relaxed_aliasing_keeps_types_as_hints() {
        assert!(
            planned("-O2 -fno-strict-aliasing -c a.c").ends_with("a.c -fstrict-aliasing types-are-hints")
        );
    }

    #[test]
    fn the_cxx_runtime_never_turns_c_into_cxx() {
        assert!(planned("-O1 b.cpp").ends_with("b.cpp --driver-mode=g++"));
        assert!(planned("-O1 a.c b.cpp").ends_with("a.c b.cpp -lstdc++ -lm"));
    }
}
