//! Flags from build files that were written for Enzyme. Its plugins are dropped, and its options
//! become ours.

use crate::cli::command_line::{Argument, CommandLine};

/// Our CMake package gives our own plugin under Enzyme's names, and it must not be loaded twice.
const PLUGINS: [&str; 4] = ["ClangEnzyme", "LLVMEnzyme", "LLDEnzyme", crate::install::toolchain::PLUGIN];

/// Each of Enzyme's options, and what it becomes when it is switched on or off.
const OPTIONS: &[(&str, bool, &str)] = &[
    ("strong-zero", true, "--enzyme-strong-zero"),
    ("strong-zero", false, "--enzyme-no-strong-zero"),
    ("auto-sparsity", true, "--enzyme-auto-sparsity"),
    ("auto-sparsity", false, "--enzyme-no-auto-sparsity"),
    ("strict-aliasing", false, "-fno-strict-aliasing"),
    ("print", true, "--enzyme-print"),
    ("print", false, "--enzyme-no-print"),
    ("print-type", true, "--enzyme-print-analysis"),
    ("print-activity", true, "--enzyme-print-analysis"),
    ("print-perf", true, "-Rpass=enzyme"),
    ("globals-default-inactive", true, "--enzyme-globals-inactive"),
    ("globals-default-inactive", false, "--enzyme-no-globals-inactive"),
    ("emptyfn-inactive", true, "--enzyme-undefined-inactive"),
    ("emptyfn-inactive", false, "--enzyme-no-undefined-inactive"),
];

/// These tune Enzyme or work around its limits, and change no result of ours.
const NEEDLESS: &str = "
    loose-types inline inline-count max-type-depth max-int-offset max-type-offset
    lower-globals rust-type type-warning preopt postopt attributor omp-opt aggressive-aa noalias coalese
    phi-restructure select-opt cache-always cache-never mincut-cache loop-invariant-cache rematerialize
    max-cache smallbool zero-cache speculate-phis inactive-dynamic shared-forward register-reduce
    vector-split-phi name-instructions global-activity enable-recursive-activity runtime-activity
    runtime-error fast-math blas-copy lapack-copy detect-readthrow enable";

/// To whom a word is addressed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tool {
    Driver,
    FrontEnd,
    Linker,
}

fn words_of(argument: &Argument) -> Option<(Tool, Vec<&str>)> {
    let words = argument.words().map(|word| word.to_str()).collect::<Option<Vec<_>>>()?;
    Some(match (argument.option()?, &words[..]) {
        ("-Xclang", [_, word]) => (Tool::FrontEnd, vec![word]),
        ("-Xlinker", [_, word]) => (Tool::Linker, vec![word]),
        (list, _) if list.starts_with("-Wl,") => (Tool::Linker, list.split(',').skip(1).collect()),
        _ => (Tool::Driver, words),
    })
}

/// Returns warnings.
pub fn translate(line: &mut CommandLine) -> Vec<String> {
    let mut translator = Translator::default();
    let mut kept: Vec<Argument> = Vec::new();
    for argument in std::mem::take(&mut line.arguments) {
        let Some((tool, words)) = words_of(&argument) else {
            kept.push(argument);
            continue;
        };
        let mut rest: Vec<&str> = Vec::new();
        for &word in &words {
            if !translator.takes(word, tool, &words) {
                rest.push(word);
            } else if is_introduction(rest.last().copied()) {
                rest.pop();
            } else if rest.is_empty() && tool != Tool::Driver {
                drop_introduction(&mut kept, tool);
            }
        }
        if rest == words {
            kept.push(argument);
        } else if !rest.is_empty() {
            kept.push(Argument::flag(&format!("-Wl,{}", rest.join(","))));
        }
    }
    line.arguments = translator.ours.into_iter().map(Argument::flag).chain(kept).collect();
    translator.warnings
}

/// Whether the word only announces the next one.
fn is_introduction(word: Option<&str>) -> bool {
    matches!(word, Some("-mllvm" | "--mllvm" | "-load" | "--load-pass-plugin"))
}

fn drop_introduction(kept: &mut Vec<Argument>, tool: Tool) {
    let Some((_, mut words)) = kept
        .last()
        .and_then(words_of)
        .filter(|last| last.0 == tool && is_introduction(last.1.last().copied()))
    else {
        return;
    };
    words.pop();
    let shortened = (!words.is_empty()).then(|| Argument::flag(&format!("-Wl,{}", words.join(","))));
    kept.pop();
    kept.extend(shortened);
}

#[derive(Default)]
struct Translator {
    ours: Vec<&'static str>,
    warnings: Vec<String>,
}

impl Translator {
    /// Whether the word, which stands among `words`, is Enzyme's.
    fn takes(&mut self, word: &str, tool: Tool, words: &[&str]) -> bool {
        let for_llvm = word
            .trim_start_matches('-')
            .strip_prefix("mllvm=")
            .or((tool != Tool::Driver || words[0] == "-mllvm").then_some(word));
        if let Some(option) = for_llvm
            .filter(|option| option.starts_with('-'))
            .and_then(|option| option.trim_start_matches('-').strip_prefix("enzyme-"))
        {
            self.option(option);
            return true;
        }
        let loads = for_llvm.is_some() || word.starts_with("-fplugin=") || word.starts_with("-fpass-plugin=");
        let file = word.rsplit(['/', '=']).next().unwrap_or(word);
        loads && PLUGINS.iter().any(|plugin| file.trim_start_matches("lib").starts_with(plugin))
    }

    fn option(&mut self, option: &str) {
        let (name, value) = option.split_once('=').unwrap_or((option, "1"));
        let is_on = !matches!(value, "0" | "false" | "False" | "FALSE");
        let mut is_known = NEEDLESS.split_ascii_whitespace().any(|needless| needless == name);
        for &(_, when, ours) in OPTIONS.iter().filter(|row| row.0 == name) {
            self.ours.retain(|&earlier| earlier != ours);
            self.ours.extend((is_on == when).then_some(ours));
            is_known = true;
        }
        if !is_known {
            self.warnings.push(format!("ignoring the unknown option -enzyme-{name}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::translate;
    use crate::cli::command_line::tests::line;

    fn check(before: &str, after: &str) -> Vec<String> {
        let mut translated = line(before);
        let warnings = translate(&mut translated);
        assert_eq!(translated.arguments, line(after).arguments, "{before}");
        warnings
    }

    #[test]
    fn plugins_are_dropped_however_they_are_named() {
        check("-fplugin=/x/ClangEnzyme-19.so -fpass-plugin=LLVMEnzyme-16.so a.c", "a.c");
        check("-Xclang -load -Xclang /x/ClangEnzyme-12.so -Xclang -O2", "-Xclang -O2");
        check(
            "-Wl,--load-pass-plugin=/x/LLDEnzyme-19.so -Xlinker --load-pass-plugin=LLDEnzyme-19.so a.o",
            "a.o",
        );
        check(
            "-Wl,--gc-sections,-mllvm,-load=/x/LLDEnzyme-16.so,-s -Wl,-mllvm -Wl,-load=LLDEnzyme-16.so",
            "-Wl,--gc-sections,-s",
        );
    }

    #[test]
    fn other_plugins_and_options_stay() {
        let text = "-fplugin=/ClangEnzyme/other.so -Xclang -load -Xclang mine.so \
                    -mllvm -inline-threshold=9 -o ClangEnzyme -DX=ClangEnzyme";
        check(text, text);
    }

    #[test]
    fn options_become_ours() {
        assert!(
            check("a.c -mllvm -enzyme-strong-zero=1 -mllvm -enzyme-loose-types", "--enzyme-strong-zero a.c")
                .is_empty()
        );
        check(
            "-mllvm -enzyme-print -mllvm=-enzyme-print=0 -Wl,-mllvm,-enzyme-strict-aliasing=0",
            "--enzyme-no-print -fno-strict-aliasing",
        );
        assert_eq!(check("-mllvm -enzyme-nonsense=3", ""), ["ignoring the unknown option -enzyme-nonsense"]);
    }
}
