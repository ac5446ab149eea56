//! `enzyme.toml`, and the variables and flags that beat it.

use crate::common::{DRIVER, Outcome, Scratch};
use crate::{CUBE, SLOPE};

/// Prints 1 if zero times infinity is zero.
const STRONG_ZERO: &str = r#"
#include <stdio.h>
double __enzyme_fwddiff(void *, ...);
static double scale(double x, double factor) { return x * factor; }
volatile double zero = 0, huge = __builtin_inf();
int main(void) { printf("%d", __enzyme_fwddiff((void *)scale, 2.0, zero, huge, 1.0) == 2); }
"#;
const NUMBER: &str = "#include <stdio.h>\nint main(void) { printf(\"%d\", NUMBER); }\n";

/// The row of `--enzyme-print-config` for a key, with single spaces.
#[track_caller]
fn row(printed: &Outcome, key: &str) -> String {
    let found = printed.stdout.lines().find(|line| line.starts_with(&format!("{key} = ")));
    found.unwrap_or_else(|| panic!("no {key} in {printed}")).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn the_nearest_file_above_the_source_reaches_the_engine() {
    let scratch = Scratch::with(&[
        ("enzyme.toml", "strong-zero = false"),
        ("project/enzyme.toml", "strong-zero = true"),
        ("project/src/a.c", STRONG_ZERO),
    ]);
    assert_eq!(scratch.output_of(&["project/src/a.c"]), "1");
    for beating in [
        &["--enzyme-no-config"][..],
        &["--enzyme-config", "enzyme.toml"],
        &["--enzyme-config=/dev/null"],
        &["--enzyme-strong-zero=false"],
        &["-mllvm", "-enzyme-strong-zero=0"],
    ] {
        assert_eq!(scratch.output_of(&[beating, &["project/src/a.c"]].concat()), "0", "{beating:?}");
    }
}

#[test]
fn preprocessed_text_keeps_the_settings_of_its_source() {
    let scratch = Scratch::with(&[("src/enzyme.toml", "strong-zero = true"), ("src/a.c", STRONG_ZERO)]);
    scratch.cc(&["-E", "src/a.c", "-o", "a.i"]).succeeds();
    assert_eq!(scratch.output_of(&["-Werror", "a.i"]), "1");
}

#[test]
fn each_value_is_shown_with_its_origin() {
    let file =
        "format = 1\nembed = false\nprint = true\nstrong-zero = true\ncuda-architectures = ['sm_90a']\n";
    let scratch = Scratch::with(&[("enzyme.toml", file)]);
    let mut command = scratch.command(DRIVER);
    command.env("ENZYME_CC_PRINT", "0").env("ENZYME_CC_STRONG_ZERO", "1");
    command.args(["--enzyme-print-config", "--enzyme-no-strong-zero", "-mllvm", "-enzyme-auto-sparsity"]);
    command.args(["--enzyme-inactive-globals=a,b::*", "--enzyme-inactive-globals", "c"]);
    let printed = Outcome::of(&mut command).succeeds();
    for expected in [
        "embed = false # enzyme.toml:2",
        "print = false # variable ENZYME_CC_PRINT",
        "strong-zero = false # flag --enzyme-strong-zero",
        "auto-sparsity = true # flag --enzyme-auto-sparsity",
        "globals-inactive = false # default",
        "cuda-architectures = [\"sm_90a\"] # enzyme.toml:5",
        "inactive-globals = [\"a\", \"b::*\", \"c\"] # flag --enzyme-inactive-globals",
    ] {
        assert_eq!(row(&printed, expected.split(' ').next().unwrap()), expected);
    }
    scratch.write("printed.toml", &printed.stdout);
    let reread = Outcome::of(
        scratch.command(DRIVER).env("ENZYME_CC_CONFIG", "printed.toml").arg("--enzyme-print-config"),
    );
    assert_eq!(row(&reread, "auto-sparsity"), "auto-sparsity = true # printed.toml:4");
}

#[test]
fn listed_functions_are_inactive() {
    let source = r#"
        #include <stdio.h>
        double __enzyme_autodiff(void *, ...);
        double kept;
        double frozen_copy(double x) { return x; }
        static double f(double x) { kept = x; return x + 10 * frozen_copy(x) + 100 * kept; }
        int main(void) { printf("%g", __enzyme_autodiff((void *)f, 2.0)); }
    "#;
    let scratch = Scratch::with(&[("enzyme.toml", "inactive-functions = ['frozen_*']"), ("a.c", source)]);
    assert_eq!(scratch.output_of(&["a.c"]), "101");
    assert_eq!(scratch.output_of(&["a.c", "--enzyme-inactive-functions="]), "111");
}

#[test]
fn lists_and_embedding_are_handed_to_the_engine() {
    let file = "embed = false\ninactive-functions = ['log_*']\ninactive-globals = ['seed']";
    let plan = Scratch::with(&[("enzyme.toml", file), ("a.c", CUBE)]).cc(&["-###", "-c", "a.c"]).succeeds();
    plan.says(r#""embed":false"#)
        .says(r#""inactive-functions":["log_*"]"#)
        .says(r#""inactive-globals":["seed"]"#);
}

#[test]
fn overrides_apply_by_path_and_the_last_wins() {
    let file = "flags = ['-DNUMBER=0']
        [[override]]
        paths = ['./vendor/', 'src/*.c']
        flags = ['-DNUMBER=1']
        [[override]]
        paths = ['**/hot_?.c']
        flags = ['-DNUMBER=2']";
    let scratch = Scratch::with(&[("enzyme.toml", file)]);
    for (source, number) in [
        ("a.c", 0),
        ("vendor/x/a.c", 1),
        ("src/a.c", 1),
        ("src/x/a.c", 0),
        ("src/hot_1.c", 2),
        ("hot_2.c", 2),
    ] {
        scratch.write(source, NUMBER);
        let printed = scratch.cc(&["--enzyme-print-config", source]).succeeds();
        assert!(row(&printed, "flags").contains(&format!("NUMBER={number}")), "{printed}");
    }
}

#[test]
fn the_command_lines_own_flags_win() {
    let file = "flags = ['-O2', '-I<CFGDIR>/it is here', '-Werror']";
    let header = "#ifdef __OPTIMIZE__\n#define NUMBER 2\n#else\n#define NUMBER 0\n#endif\n";
    let source = format!("#include <number.h>\n{NUMBER}");
    let scratch =
        Scratch::with(&[("p/enzyme.toml", file), ("p/it is here/number.h", header), ("p/a.c", &source)]);
    assert_eq!(scratch.output_of(&["p/a.c"]), "2");
    assert_eq!(scratch.output_of(&["-O0", "p/a.c"]), "0");
}

#[test]
fn link_flags_serve_links_alone() {
    let source = "double cbrt(double);\nvolatile double x = 8;\nint main(void) { return cbrt(x) != 2; }";
    let file = "flags = ['-std=c11']\nlink-flags = ['-Wl,--as-needed', '-lm']";
    let scratch = Scratch::with(&[("enzyme.toml", file), ("a.c", source)]);
    scratch.cc(&["-Werror", "-c", "a.c"]).succeeds().says_nothing();
    scratch.cc(&["-Werror", "a.o"]).succeeds().says_nothing();
    scratch.run("./a.out", &[]).succeeds();
    assert!(!scratch.cc(&["--enzyme-link-flags=", "a.o"]).says("cbrt").status.success());
}

#[test]
fn clang_is_named_relative_to_the_file() {
    let scratch = Scratch::with(&[("p/enzyme.toml", "clang = './fake'"), ("p/a.c", CUBE)]);
    scratch.write_executable("p/fake", "#!/bin/sh\necho clang version 22.0.0 of the project\n");
    scratch.cc(&["-c", "p/a.c"]).succeeds().says("of the project");
}

#[test]
fn faults_have_a_line_and_a_column_however_the_file_is_saved() {
    let scratch = Scratch::with(&[("a.c", CUBE)]);
    for (text, place, message) in [
        ("[functions", "1:11", "`]`"),
        ("embed = true\nembed = false", "2:1", "duplicate key"),
        (
            "\n  strong_zero = true",
            "2:3",
            "unknown key `strong_zero`; the nearest valid key is `strong-zero`",
        ),
        ("embed =\u{a0}true", "1:8", "U+00A0"),
        ("embed = 'no'", "1:9", "`embed` takes true or false, not this string"),
        ("flags = '-O2'", "1:9", "a list of strings"),
        ("flags = [\n '-O2',\n 3]", "3:2", "not this integer"),
        ("flags = ['-c']", "1:9", "`-c` belongs on the command line"),
        ("flags = ['O2']", "1:9", "`O2` is not an option"),
        ("flags = ['-I']", "1:9", "`-I` lacks its value"),
        ("flags = ['-mllvm', '-enzyme-strong-zero']", "1:9", "use the setting `strong-zero`"),
        ("cuda-architectures = ['sm90']", "1:22", "`sm90` is no architecture"),
        ("future = 1\nformat = 2", "2:10", "has format 2, and this enzyme-cc reads format 1"),
        ("[override]\npaths = []", "1:1", "`[[override]]`"),
        ("[[override]]\nembed = false", "1:1", "no `paths`"),
        ("[[override]]\npath = ['x']", "2:1", "the nearest valid key is `paths`"),
        ("[[override]]\npaths = ['a[']", "2:10", "bad pattern"),
        ("[[override]]\npaths = ['/a']", "2:10", "relative to this file"),
    ] {
        for saved in [text.to_owned(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"))] {
            scratch.write("enzyme.toml", &saved);
            scratch.cc(&["a.c"]).refuses().says(&format!("enzyme.toml:{place}: error: ")).says(message);
        }
    }
    scratch.cc(&["--enzyme-help"]).succeeds();
    assert_eq!(scratch.files(), ["a.c", "enzyme.toml"]);
    assert_eq!(scratch.output_of(&["--enzyme-no-config", "a.c"]), SLOPE);
}

#[test]
fn bad_files_flags_and_variables_are_named() {
    let scratch = Scratch::with(&[("a.c", CUBE)]);
    std::fs::write(scratch.path("wide.toml"), b"\xff\xfee\0").expect("the file can be written");
    for (option, message) in [
        ("--enzyme-config=absent.toml", "cannot read absent.toml"),
        ("--enzyme-config=wide.toml", "wide.toml:1:1: error: this is not UTF-8"),
        ("--enzyme-config=/dev/zero", "larger than"),
        ("--enzyme-embed=maybe", "--enzyme-embed: expected true or false"),
        ("--enzyme-no-embed=1", "takes no value"),
        ("--enzyme-flags='-O2", "a quote is not closed"),
        ("--enzyme-clang", "needs a value"),
    ] {
        scratch.cc(&["a.c", option]).refuses().says(message);
    }
    Outcome::of(scratch.command(DRIVER).env("ENZYME_CC_EMBED", "2").arg("a.c"))
        .refuses()
        .says("ENZYME_CC_EMBED");
}

#[test]
fn the_file_is_a_dependency() {
    let scratch = Scratch::with(&[("enzyme.toml", ""), ("src/a.c", CUBE)]);
    scratch.cc(&["-MM", "src/a.c"]).succeeds().says("a.o: enzyme.toml src/a.c");
    for option in ["-MD", "-MMD", "-Wp,-MD,a.d"] {
        scratch.write("a.d", "");
        scratch.cc(&[option, "-MP", "-Werror", "-c", "src/a.c"]).succeeds();
        assert!(scratch.text("a.d").contains("\nenzyme.toml:"), "{}", scratch.text("a.d"));
    }
    scratch.cc(&["-MM", "src/a.c", "--enzyme-no-config"]).succeeds().omits("enzyme.toml");
}

#[test]
fn preprocessed_text_gains_markers_only_where_it_has_some() {
    let scratch = Scratch::with(&[("enzyme.toml", ""), ("a.c", "int a;\n")]);
    let (ours, clangs) = (scratch.cc(&["-E", "a.c"]).succeeds(), scratch.clang(&["-E", "a.c"]).succeeds());
    assert!(
        ours.stdout.starts_with(&clangs.stdout) && ours.stdout.ends_with("# 1 \"enzyme.toml\"\n"),
        "{ours}"
    );
    for option in ["-P", "-Wp,-P", "-dM"] {
        scratch.cc(&["-E", option, "a.c"]).succeeds().omits("enzyme");
    }
    scratch.write("a.c", "#error stop\n");
    scratch.cc(&["-E", "a.c", "-o", "a.i"]).refuses();
    assert_eq!(scratch.files(), ["a.c", "enzyme.toml"]);
}
