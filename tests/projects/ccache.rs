//! ccache in front of the driver. No object outlives a change of the settings.

use crate::Project;
use crate::common::Outcome;

/// Prints 1 under `strong-zero`, which changes neither the command nor what the source expands to.
const PROBE: &str = r#"
int printf(const char *, ...);
double __enzyme_fwddiff(void *, ...);
static double scale(double x, double factor) { return x * factor; }
volatile double zero = 0, huge = __builtin_inf();
int main(void) { printf("%d", __enzyme_fwddiff((void *)scale, 2.0, zero, huge, 1.0) == 2); }
"#;

/// Without it, ccache distrusts files that are as new as a test's.
const TRUSTING: (&str, &str) = ("CCACHE_SLOPPINESS", "include_file_mtime,include_file_ctime");

/// What the probe prints, when it is compiled in this folder with these variables.
fn probe(project: &Project, folder: &str, variables: &[(&str, &str)]) -> String {
    let mut compile = project.command(&["ccache", "enzyme-cc", "-MD", "-c", "probe.c", "-o", "probe.o"]);
    compile.current_dir(project.0.path(folder)).envs(variables.iter().copied().chain([TRUSTING]));
    Outcome::of(&mut compile).succeeds();
    project.run(&["enzyme-cc", &format!("{folder}/probe.o")]);
    project.output_of("./a.out")
}

fn hits(project: &Project, kind: &str) -> String {
    let counts = project.run(&["ccache", "--print-stats"]).stdout;
    counts.lines().find_map(|line| line.strip_prefix(kind)).expect("ccache has this counter").trim().into()
}

#[test]
fn every_mode_sees_an_edit_and_still_hits() {
    for (mode, counter) in [
        ("CCACHE_DIRECT", "direct_cache_hit"),
        ("CCACHE_NODIRECT", "preprocessed_cache_hit"),
        ("CCACHE_DEPEND", "direct_cache_hit"),
        ("CCACHE_NOCPP2", "direct_cache_hit"),
    ] {
        let project = Project::with(&[("a/probe.c", PROBE), ("b/probe.c", PROBE)]);
        for (folder, is_strong) in [("a", false), ("a", true), ("b", false)] {
            project.edit(&format!("{folder}/enzyme.toml"), &format!("strong-zero = {is_strong}"));
            assert_eq!(probe(&project, folder, &[(mode, "1")]), u8::from(is_strong).to_string(), "{mode}");
        }
        assert_eq!(hits(&project, counter), "1", "{mode}");
    }
}

#[test]
fn variables_and_new_files_are_seen_without_the_direct_mode_or_with_a_compiler_check() {
    let check = "%compiler% --version; %compiler% --enzyme-print-config";
    for mode in [("CCACHE_NODIRECT", "1"), ("CCACHE_COMPILERCHECK", check)] {
        let project = Project::with(&[("probe.c", PROBE)]);
        assert_eq!(probe(&project, ".", &[mode]), "0");
        assert_eq!(probe(&project, ".", &[mode, ("ENZYME_CC_STRONG_ZERO", "1")]), "1", "{mode:?}");
        project.edit("enzyme.toml", "strong-zero = true");
        assert_eq!(probe(&project, ".", &[mode]), "1", "{mode:?}");
    }
}

#[test]
fn cached_objects_serve_a_request_across_files() {
    let project = Project::with(&[]);
    for _ in 0..2 {
        for source in ["main.c", "loss.c"] {
            Outcome::of(project.command(&["ccache", "enzyme-cc", "-O2", "-c", source]).envs([TRUSTING]))
                .succeeds();
        }
    }
    assert_eq!(hits(&project, "direct_cache_hit"), "2");
    project.run(&["ccache", "enzyme-cc", "main.o", "loss.o"]);
    assert_eq!(project.output_of("./a.out"), "12");
}
