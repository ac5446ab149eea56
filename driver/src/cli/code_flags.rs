//! Picks the options that shape a file's machine code, so that the link can compile its bitcode alike.
//!
//! They are stored in the object. So none is kept that names a file or only concerns messages: objects
//! stay the same wherever they are built, and can be moved.

use crate::cli::command_line::{Argument, CommandLine};

const KEPT: [&str; 11] =
    ["-O", "--optimize", "-f", "-m", "-g", "-pg", "--target", "-target", "-Wa,", "--coverage", "-coverage"];

/// How those start that are dropped all the same. The bitcode already holds what most of them did.
const DROPPED: &str = "
    -fansi-escape -fbuild-session -fcaret-diagnostics -fcolor-diagnostics -fcoverage-compilation-dir
    -fcoverage-prefix-map -fcrash-diagnostics -fcxx-modules -fdebug-compilation-dir -fdebug-prefix-map
    -fdiagnostics -ferror-limit -ffat-lto -ffile- -fimplicit-module -flto -fmacro-prefix-map -fmessage-length
    -fmodule -fno-color-diagnostics -fno-diagnostics -foptimization-record -fpass-plugin -fplugin
    -fprebuilt-module -fproc-stat -fprofile-instr-use -fprofile-list -fprofile-sample-use -fprofile-use
    -fauto-profile -fsanitize-blacklist -fsanitize-cfi -fsanitize-ignorelist -fsave-optimization-record
    -fsplit-lto-unit -fstack-usage -fthin-link -ftime- -funified-lto -fuse-ld -fvirtual-function-elimination
    -fwhole-program-vtables -gcc-toolchain -gen- -gsplit-dwarf";

pub fn code_flags(line: &CommandLine) -> Vec<String> {
    // Control-flow integrity is decided for the whole program at once, so such code stays bitcode.
    let has_cfi = |option: &str| {
        option.strip_prefix("-fsanitize=").is_some_and(|all| all.split(',').any(|it| it.starts_with("cfi")))
    };
    let stays_bitcode = line.options().any(has_cfi);
    let is_kept = |argument: &&Argument| {
        argument.option().is_some_and(|option| {
            (stays_bitcode && option.starts_with("-flto"))
                || KEPT.iter().any(|start| option.starts_with(start))
                    && !DROPPED.split_ascii_whitespace().any(|start| option.starts_with(start))
        })
    };
    let words = line.arguments.iter().filter(is_kept).flat_map(Argument::words);
    words.map(|word| word.to_string_lossy().into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::code_flags;
    use crate::cli::command_line::tests::line;

    #[test]
    fn keeps_what_shapes_code_and_names_no_file() {
        let given =
            "-c a.c -O2 -I/x -fPIC -ffile-prefix-map=/x=. -MD -march=native -flto -mllvm -x=1 -o a.o -g";
        assert_eq!(code_flags(&line(given)).join(" "), "-O2 -fPIC -march=native -mllvm -x=1 -g");
    }
}
