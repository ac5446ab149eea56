//! Which C files make up each bundle, and how they are compiled. The crate's documentation says what each is for.

use std::path::Path;
use std::process::Command;

/// One module of bitcode.
pub struct Bundle {
    pub name: String,
    /// For all its files, and for the optimiser.
    pub flags: Vec<String>,
    pub units: Vec<Unit>,
}

/// One compilation of a C file. A file that is written for any `Real`, or any width, may have several in one bundle.
pub struct Unit {
    /// Relative to `c/`, as are the paths in `#include` lines.
    pub source: String,
    /// A macro, and its value.
    parameter: Option<(&'static str, u32)>,
}

/// Loops are left for the user's own pipeline, which knows the target and the lengths.
const FOR_ALL: &str = "-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -fno-strict-aliasing \
                       -fno-math-errno -ffp-contract=off -Wall -Wextra -Werror";
const ON_DEVICE: &str =
    "base/guards.c shadows/globals.c shadows/runs.c tape/tape.c special/polygamma.c device";
/// Without the last flag, atomic additions to the host's memory would be dropped.
const FOR_AMD: &str = "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib -ffreestanding -fconvergent-functions \
                       -Xclang -mcode-object-version=none -fatomic-fine-grained-memory";
const FOR_NVIDIA: &str = "--target=nvptx64-nvidia-cuda -march=sm_70 --cuda-feature=+ptx63 -nogpulib \
                       -ffreestanding -fconvergent-functions";

pub fn all() -> Vec<Bundle> {
    let mut bundles = vec![
        Bundle::new("core", "-fPIC -D_GNU_SOURCE")
            .with("", "base shadows tape primal special/polygamma.c tags threads loops gpu models")
            .with_each("vectors/elementary.c", "LANES", &[1, 4, 8])
            .with_each("models/complex/functions.c", "REAL_BYTES", &[4, 8, 16])
            .with_each("models/complex/faddeeva.c", "REAL_BYTES", &[8]),
        Bundle::new("nvidia", FOR_NVIDIA).with("", ON_DEVICE).with("device/", "nvidia"),
        Bundle::new("amd", FOR_AMD).with("", ON_DEVICE).with("device/", "amd"),
        Bundle::new("special", "-fPIC -D_GNU_SOURCE -fcx-limited-range")
            .with("special/", "bessel.c")
            .with_each("special/formulas.c", "REAL_BYTES", &[8, 16]),
        Bundle::new("fortran", "-fPIC -fcx-limited-range").with("", "fortran"),
        Bundle::new("mpi", "-fPIC -Os").with("libraries/", "hooks.c mpi"),
        Bundle::new("diagnose", "-fPIC -D_GNU_SOURCE").with("", "diagnose"),
        Bundle::new("startup", "-fPIC -D_GNU_SOURCE").with("", "startup"),
    ];
    for (letter, bytes, is_complex) in [('s', 4, false), ('d', 8, false), ('c', 4, true), ('z', 8, true)] {
        let library = |name: &str, flags: &str| {
            let precision =
                format!("-DLETTER={letter} -DREAL_BYTES={bytes} -DIS_COMPLEX={}", u8::from(is_complex));
            Bundle::new(&format!("{letter}{name}"), &format!("-fPIC -fcx-limited-range {precision} {flags}"))
                .with("libraries/", "hooks.c")
        };
        bundles.push(library("blas", "-Os -DIS_MODEL=0").with("libraries/", "blas blas/hooks"));
        let models = library("models", "-O1 -DIS_MODEL=1").with("libraries/", "blas");
        if is_complex {
            bundles.push(models.with("libraries/", "blas/models/verbs.c"));
        } else {
            bundles.push(models.with("libraries/", "blas/models"));
            bundles.push(library("fftw", "").with("libraries/", "fftw"));
            bundles.push(library("cublas", "-Os").with("libraries/", "cublas"));
        }
    }
    bundles
}

/// The kernels that the host's routines launch. They are kept as PTX, for any GPU, and not as bitcode.
pub fn kernels() -> Bundle {
    Bundle::new("kernels", "--target=nvptx64-nvidia-cuda -march=sm_52 -nogpulib -ffreestanding")
        .with("kernels/", "folds.c")
}

/// The C files that a path stands for: itself, or those directly within it if it is a folder.
fn sources(path: &str) -> Vec<String> {
    let Ok(entries) = Path::new("c").join(path).read_dir() else { return vec![path.to_owned()] };
    let names = entries.map(|entry| entry.expect("the folder can be read").file_name());
    let mut sources: Vec<String> = names.map(|name| format!("{path}/{}", name.display())).collect();
    sources.retain(|source| source.ends_with(".c"));
    sources.sort();
    sources
}

impl Bundle {
    fn new(name: &str, flags: &str) -> Bundle {
        let flags = FOR_ALL.split_whitespace().chain(flags.split_whitespace()).map(String::from).collect();
        Bundle { name: name.to_owned(), flags, units: Vec::new() }
    }

    /// Adds files and folders, whose paths all start with `start`.
    fn with(mut self, start: &str, paths: &str) -> Bundle {
        let sources = paths.split_whitespace().flat_map(|path| sources(&format!("{start}{path}")));
        self.units.extend(sources.map(|source| Unit { source, parameter: None }));
        self
    }

    /// Adds a file once for each of these values of a macro.
    fn with_each(mut self, source: &str, name: &'static str, values: &[u32]) -> Bundle {
        let unit = |&value: &u32| Unit { source: source.to_owned(), parameter: Some((name, value)) };
        self.units.extend(values.iter().map(unit));
        self
    }

    /// Clang with the unit's flags, and without an input. `out` is the build script's folder.
    pub fn compiler(&self, unit: &Unit, clang: &Path, out: &Path) -> Command {
        let mut command = Command::new(clang);
        command.args(&self.flags).args(["-iquote", "c", "-iquote"]).arg(out);
        command.args(unit.parameter.map(|(name, value)| format!("-D{name}={value}")));
        command
    }

    /// The name of the unit's unoptimised bitcode, within the build script's folder.
    pub fn object(&self, unit: &Unit) -> String {
        let size = unit.parameter.map(|(_, value)| format!(".{value}")).unwrap_or_default();
        format!("{}/{}{size}.bc", self.name, unit.source.replace('/', "."))
    }
}
