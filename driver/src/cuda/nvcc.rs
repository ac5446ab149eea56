//! Translates nvcc's options into clang's. What has no counterpart there becomes one of our [`Marker`]s.

use crate::Result;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// These stay in the command line until clang's is made, so the driver can hand it to itself.
pub struct Marker;

impl Marker {
    pub const CUDA: &str = "--cuda";
    pub const DEVICE_LINK: &str = "--device-link";
    pub const DEVICE_DEBUG: &str = "--device-debug";
    pub const KEEP: &str = "--keep-dir=";
    pub const RUNTIME: &str = "--cudart=";
    /// That of an output which is not named.
    pub const EXTENSION: &str = "--extension=";
    pub const EXACT_ROOT: &str = "--exact-root";
    pub const APPROXIMATE_ROOT: &str = "--approximate-root";
    pub const ALL: [&str; 8] = [
        Self::EXACT_ROOT,
        Self::APPROXIMATE_ROOT,
        Self::CUDA,
        Self::DEVICE_LINK,
        Self::DEVICE_DEBUG,
        Self::KEEP,
        Self::RUNTIME,
        Self::EXTENSION,
    ];
}

#[derive(Clone, Copy)]
enum Meaning {
    /// It takes no value.
    Words(&'static str),
    /// Its value follows this in one word.
    Joined(&'static str),
    /// Commas divide its value, and each part follows this in one word.
    JoinedEach(&'static str),
    /// Commas and spaces divide its value, and each part follows this word, if there is one.
    Passed(Option<&'static str>),
    /// The words for `true`, and for `false`.
    Switch(&'static str, &'static str),
    Special(fn(&str) -> Result<Vec<String>>),
    /// The program means the same without it. The flag says whether it takes a value.
    Ignored(bool),
    Refused(&'static str),
}

use Meaning::*;

const FAST_MATH: &str = "-fgpu-approx-transcendentals -fgpu-flush-denormals-to-zero --approximate-root -Xarch_device -fapprox-func";

/// How the options of the host's compiler start that would change the device's arithmetic too.
const OF_ARITHMETIC: &str = "-Ofast -ffast-math -ffp- -ffinite-math -funsafe-math -fassociative-math -freciprocal-math \
    -fno-signed-zeros -fno-honor- -fapprox-func -fdenormal-fp-math -fcx- -frounding-math -ftrapping-math";

/// Each option's names, and what it means. Those that clang reads alike are not listed.
const OPTIONS: &[(&str, Meaning)] = &[
    ("-arch --gpu-architecture", Special(architecture)),
    ("-code --gpu-code", Special(codes)),
    ("-gencode --generate-code", Special(generate_code)),
    ("-x --x", Special(language)),
    ("-Xcompiler --compiler-options", Passed(None)),
    ("-Xptxas --ptxas-options", Passed(Some("-Xcuda-ptxas"))),
    ("-Xlinker --linker-options", JoinedEach("-Wl,")),
    ("-Xfatbin --fatbin-options", Passed(Some("-Xcuda-fatbinary"))),
    ("-rdc --relocatable-device-code", Switch("-fgpu-rdc", "-fno-gpu-rdc")),
    ("-dc --device-c", Words("-fgpu-rdc -c")),
    ("-dw --device-w", Words("-fno-gpu-rdc -c")),
    ("-dlink", Words(Marker::DEVICE_LINK)),
    ("-link --link", Words("")),
    ("-ptx --ptx", Words("--cuda-device-only -S --extension=ptx")),
    ("-cubin --cubin", Words("--cuda-device-only -c --extension=cubin")),
    ("-G", Words(Marker::DEVICE_DEBUG)),
    ("--debug", Words("-g")),
    ("-lineinfo --generate-line-info", Words("-Xarch_device -gline-directives-only")),
    ("-use_fast_math --use_fast_math", Words(FAST_MATH)),
    ("-ftz --ftz", Switch("-fgpu-flush-denormals-to-zero", "-fno-gpu-flush-denormals-to-zero")),
    ("-fmad --fmad", Switch("", "-Xarch_device -ffp-contract=off -Xcuda-ptxas --fmad=false")),
    ("-prec-div --prec-div", Switch("", "-mllvm -nvptx-prec-divf32=1")),
    ("-prec-sqrt --prec-sqrt", Switch(Marker::EXACT_ROOT, Marker::APPROXIMATE_ROOT)),
    (
        "-maxrregcount --maxrregcount",
        Special(|count| Ok(vec!["-Xcuda-ptxas".into(), format!("--maxrregcount={count}")])),
    ),
    ("-res-usage --resource-usage", Words("-Xcuda-ptxas -v")),
    ("-default-stream --default-stream", Special(default_stream)),
    ("-cudart --cudart", Special(runtime)),
    ("-keep --keep", Words("--keep-dir=.")),
    ("-keep-dir --keep-dir", Joined(Marker::KEEP)),
    ("-std --std", Joined("-std=")),
    ("--optimize", Joined("-O")),
    ("--output-file", Joined("-o")),
    ("-I --include-path", JoinedEach("-I")),
    ("-isystem --system-include", JoinedEach("-isystem")),
    ("--pre-include", Passed(Some("-include"))),
    ("-L --library-path", JoinedEach("-L")),
    ("-l --library", JoinedEach("-l")),
    ("-optf --options-file", JoinedEach("@")),
    ("--disable-warnings", Words("-w")),
    ("--generate-dependencies", Words("-M")),
    ("--generate-dependencies-with-compile", Words("-MD")),
    ("--dependency-output", Joined("-MF")),
    ("--dependency-target-name", Joined("-MT")),
    ("-dryrun --dryrun", Words("-###")),
    ("-V", Words("--version")),
    // Clang always does what these ask for.
    ("-expt-relaxed-constexpr --expt-relaxed-constexpr", Words("")),
    ("-extended-lambda --extended-lambda -expt-extended-lambda --expt-extended-lambda", Words("")),
    ("-forward-unknown-to-host-compiler --forward-unknown-to-host-compiler", Words("")),
    ("-forward-unknown-to-host-linker --forward-unknown-to-host-linker", Words("")),
    ("-allow-unsupported-compiler --allow-unsupported-compiler", Words("")),
    ("-Wno-deprecated-gpu-targets --Wno-deprecated-gpu-targets", Words("")),
    ("-ccbin --compiler-bindir -Xcudafe -Xcicc -Xnvlink --nvlink-options --machine", Ignored(true)),
    ("-t --threads -split-compile --split-compile -dopt --dopt -cudadevrt --cudadevrt", Ignored(true)),
    (
        "-diag-suppress --diag-suppress -diag-warn --diag-warn -diag-error --diag-error --Werror",
        Ignored(true),
    ),
    (
        "-dlto --dlink-time-opt -restrict --restrict -src-in-ptx --source-in-ptx -no-compress --no-compress",
        Ignored(false),
    ),
    (
        "-extra-device-vectorization --extra-device-vectorization -err-no --display-error-number",
        Ignored(false),
    ),
    ("-lib --lib", Refused("compile with -c, and make the library with ar")),
    ("-run --run", Refused("link the program, and then run it")),
    ("-fatbin --fatbin -optix-ir --optix-ir -ltoir --ltoir", Refused("ask for an object, --ptx or --cubin")),
    ("-odir --output-directory", Refused("name each output with -o")),
];

/// What nvcc's `-Werror` may be followed by. Clang's stands alone.
const WARNING_KINDS: [&str; 7] = [
    "all-warnings",
    "cross-execution-space-call",
    "reorder",
    "default-stream-launch",
    "missing-launch-bounds",
    "ext-lambda-captures-this",
    "deprecated-declarations",
];

/// The architectures of CUDA 12.8.
const ALL: [u32; 17] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120];

/// Also returns a warning for each option that is ignored.
pub fn translate(words: Vec<OsString>) -> Result<(Vec<OsString>, Vec<String>)> {
    let (mut translated, mut warnings) = (Vec::new(), Vec::new());
    let is_nvcc = words.iter().any(|word| word == Marker::CUDA);
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let mut parts = word.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
        let (name, joined) = (parts.next().unwrap_or_default().to_string_lossy(), parts.next());
        let is_kinds =
            |text: &OsStr| text.to_string_lossy().split(',').all(|kind| WARNING_KINDS.contains(&kind));
        let meaning = match OPTIONS.iter().find(|row| row.0.split(' ').any(|known| known == name)) {
            Some(row) => row.1,
            None if name.strip_prefix("-t").is_some_and(|count| count.parse::<u32>().is_ok()) => {
                Ignored(false)
            }
            None if is_nvcc && let Some(list) = word.to_str().and_then(|it| it.strip_prefix("-D")) => {
                let list = if list.is_empty() { words.next().unwrap_or_default() } else { list.into() };
                translated.extend(definitions(&list.to_string_lossy()));
                continue;
            }
            None if name == "-Werror"
                && joined.or(words.peek().map(|next| &**next)).is_some_and(is_kinds) =>
            {
                Ignored(true)
            }
            None => {
                let rest = if word == "--" {
                    usize::MAX
                } else {
                    usize::from(crate::cli::command_line::takes_value(&word))
                };
                translated.extend([word].into_iter().chain(words.by_ref().take(rest)));
                continue;
            }
        };
        let value = match (meaning, joined) {
            (Words(_) | Ignored(false) | Refused(_), _) => OsString::new(),
            (_, Some(joined)) => joined.into(),
            (_, None) => words.next().ok_or_else(|| format!("{name} needs a value"))?,
        };
        if let Ignored(_) = meaning {
            warnings.push(format!("ignoring nvcc's option {name}, which has no equivalent"));
        }
        translated
            .extend(options_for_clang(meaning, &value).map_err(|problem| format!("{name}: {problem}"))?);
    }
    Ok((translated, warnings))
}

fn options_for_clang(meaning: Meaning, value: &OsStr) -> Result<Vec<OsString>> {
    let words = |text: &str| text.split_whitespace().map(OsString::from).collect();
    let parts = |dividers: &'static [u8]| {
        let parts = value.as_bytes().split(move |byte| dividers.contains(byte));
        parts.filter(|part| !part.is_empty()).map(OsStr::from_bytes)
    };
    let joined = |start: &str, part: &OsStr| OsString::from_iter([start.as_ref(), part]);
    Ok(match meaning {
        Words(text) => words(text),
        Joined(start) => vec![joined(start, value)],
        JoinedEach(start) => parts(b",").map(|part| joined(start, part)).collect(),
        // The commas of these belong to the host's compiler.
        Passed(None)
            if ["-Wl,", "-Wa,", "-Wp,"]
                .iter()
                .any(|start| value.as_bytes().starts_with(start.as_bytes())) =>
        {
            parts(b" \"").map(OsString::from).collect()
        }
        Passed(before) => parts(b", \"")
            .flat_map(|part| {
                before.or(only_for_host(part)).map(OsString::from).into_iter().chain([part.into()])
            })
            .collect(),
        Switch(yes, _) if value == "true" => words(yes),
        Switch(_, no) if value == "false" => words(no),
        Switch(..) => return Err(format!("expected true or false, found `{}`", value.display())),
        Special(read) => read(&value.to_string_lossy())?.into_iter().map(OsString::from).collect(),
        Ignored(_) => Vec::new(),
        Refused(remedy) => return Err(format!("this option of nvcc has no equivalent; {remedy}")),
    })
}

fn only_for_host(option: &OsStr) -> Option<&'static str> {
    OF_ARITHMETIC
        .split(' ')
        .any(|start| option.as_bytes().starts_with(start.as_bytes()))
        .then_some("-Xarch_host")
}

/// Commas divide macros, unless they are escaped or what follows is no macro's name.
fn definitions(list: &str) -> Vec<OsString> {
    let starts_macro = |part: &str| {
        let name = part.split('=').next().unwrap_or_default();
        name.starts_with(|it: char| !it.is_ascii_digit())
            && name.chars().all(|it| it.is_alphanumeric() || it == '_')
    };
    let mut words: Vec<String> = Vec::new();
    for part in list.split(',') {
        match words.last_mut() {
            Some(last)
                if last.ends_with('\\')
                    || !starts_macro(part)
                    || last.contains('(') && !last.contains(')') =>
            {
                *last = format!("{},{part}", last.trim_end_matches('\\'));
            }
            _ => words.push(format!("-D{part}")),
        }
    }
    words.into_iter().map(OsString::from).collect()
}

/// Machine code for the GPU, and PTX for later ones.
pub fn architecture(name: &str) -> Result<Vec<String>> {
    let numbers: Vec<String> = match name {
        "native" => return Ok(vec!["--offload-arch=native".into()]),
        "all" | "all-major" => {
            ALL.iter().filter(|&number| name == "all" || number % 10 == 0).map(u32::to_string).collect()
        }
        _ => vec![number_of(name)?.into()],
    };
    let newest = format!("compute_{}", numbers[numbers.len() - 1]);
    codes(&numbers.iter().map(|number| format!("sm_{number},")).chain([newest]).collect::<String>())
}

fn number_of(name: &str) -> Result<&str> {
    crate::config::check_architecture(name)?;
    name.split_once('_').map(|parts| parts.1).ok_or_else(|| format!("`{name}` cannot stand here"))
}

fn codes(list: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for name in list.split([',', '[', ']', '"', '\\']).filter(|name| !name.is_empty()) {
        let number = number_of(name)?;
        words.push(format!("--offload-arch=sm_{number}"));
        words.extend(name.starts_with("compute_").then(|| format!("--cuda-include-ptx=sm_{number}")));
    }
    Ok(words)
}

fn generate_code(text: &str) -> Result<Vec<String>> {
    let parts = text.trim_matches('"').strip_prefix("arch=").and_then(|rest| rest.split_once(",code="));
    let (source, list) = parts.ok_or("expected arch=compute_NN,code=sm_NN")?;
    number_of(source).and_then(|_| codes(list))
}

fn language(name: &str) -> Result<Vec<String>> {
    Ok(vec!["-x".into(), if name == "cu" { "cuda" } else { name }.into()])
}

fn default_stream(kind: &str) -> Result<Vec<String>> {
    match kind {
        "legacy" | "null" => Ok(Vec::new()),
        "per-thread" => {
            Ok(vec!["-fgpu-default-stream=per-thread".into(), "-DCUDA_API_PER_THREAD_DEFAULT_STREAM".into()])
        }
        _ => Err(format!("expected legacy or per-thread, found `{kind}`")),
    }
}

fn runtime(kind: &str) -> Result<Vec<String>> {
    match kind {
        "static" | "shared" | "none" => Ok(vec![format!("{}{kind}", Marker::RUNTIME)]),
        _ => Err(format!("expected static, shared or none, found `{kind}`")),
    }
}

#[cfg(test)]
mod tests {
    use super::{OsString, Result, translate};

    fn translated(text: &str) -> Result<String> {
        let (words, warnings) =
            translate(shlex::split(text).unwrap().into_iter().map(OsString::from).collect())?;
        Ok(words
            .iter()
            .map(|word| word.to_str().unwrap().to_owned())
            .chain(warnings)
            .collect::<Vec<_>>()
            .join(" "))
    }

    #[test]
    fn values_are_joined_or_separate_and_may_be_lists() {
        for (given, wanted) in [
            ("-arch sm_80", "--offload-arch=sm_80 --offload-arch=sm_80 --cuda-include-ptx=sm_80"),
            ("-gencode=arch=compute_80,code=[sm_80,sm_86]", "--offload-arch=sm_80 --offload-arch=sm_86"),
            ("-Xcompiler '-fPIC -Wall,-g' -Xptxas=-v", "-fPIC -Wall -g -Xcuda-ptxas -v"),
            ("-Xcompiler -Wl,-z,now -Xlinker -rpath,/x", "-Wl,-z,now -Wl,-rpath -Wl,/x"),
            ("-std c++17 -isystem=a,b -x cu -rdc true", "-std=c++17 -isystema -isystemb -x cuda -fgpu-rdc"),
            ("-o -dc -lm -Werror -Werror=vla -- -G", "-o -dc -lm -Werror -Werror=vla -- -G"),
            ("-Xcompiler -ffast-math,-g", "-Xarch_host -ffast-math -g"),
            (
                r"--cuda -DA=1,B -D 'C=1,2,D=x\,y' '-DF(a,b,c)=a'",
                "--cuda -DA=1 -DB -DC=1,2 -DD=x,y -DF(a,b,c)=a",
            ),
            ("-t4", "ignoring nvcc's option -t4, which has no equivalent"),
            ("-Werror reorder a.cu", "a.cu ignoring nvcc's option -Werror, which has no equivalent"),
        ] {
            assert_eq!(translated(given).as_deref(), Ok(wanted));
        }
    }

    #[test]
    fn faults_name_their_option() {
        for given in ["-arch", "-arch=pascal", "-gencode sm_80", "-rdc=maybe", "-lib", "-cudart=some"] {
            let name = given.split([' ', '=']).next().unwrap();
            assert!(translated(given).is_err_and(|message| message.starts_with(name)), "{given}");
        }
    }
}
