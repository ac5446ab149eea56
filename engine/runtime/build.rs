//! Builds the routines as bitcode, with the LLVM that `llvm-sys` found.

use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    let config = std::env::var("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys names its llvm-config");
    let ask = |question: &str| {
        let answer = Command::new(&config).arg(question).output().expect("llvm-config runs");
        String::from_utf8(answer.stdout).expect("llvm-config answers in UTF-8").trim().to_owned()
    };

    println!("cargo::rerun-if-changed=c");
    let clang = Path::new(&ask("--bindir")).join("clang");
    println!("cargo::rustc-env=CLANG={}", clang.display());
    compile(&clang, "c/support.c", "support", &["-fPIC"]);
    compile(&clang, "c/fortran/fortran.c", "fortran", &["-fPIC", "-fcx-limited-range"]);
    std::thread::scope(|scope| {
        for (letter, real, suffix, is_complex) in
            [('s', "float", "f", 0), ('d', "double", "", 0), ('c', "float", "f", 1), ('z', "double", "", 1)]
        {
            let clang = &clang;
            scope.spawn(move || {
                let precision = format!("-fPIC -fcx-limited-range -DLETTER={letter} -DReal={real} -DSUFFIX={suffix} -DIS_COMPLEX={is_complex}");
                let flags: Vec<&str> = precision.split(' ').collect();
                compile(clang, "c/libraries/blas.c", &format!("{letter}blas"), &[&flags[..], &["-Os"]].concat());
                if is_complex == 0 {
                    compile(clang, "c/libraries/fftw.c", &format!("{letter}fftw"), &flags);
                }
                compile(clang, "c/libraries/models.c", &format!("{letter}models"), &[&flags[..], &["-O1"]].concat());
            });
        }
    });
    compile(&clang, "c/special/special.c", "special", &["-fPIC", "-fcx-limited-range"]);
    compile(&clang, "c/libraries/mpi.c", "mpi", &["-fPIC"]);
    compile(&clang, "c/diagnose/diagnose.c", "diagnose", &["-fPIC"]);
    compile(&clang, "c/startup.c", "startup", &["-fPIC"]);
    let gpu = ["--target=nvptx64-nvidia-cuda", "-march=sm_70", "--cuda-feature=+ptx63", "-nogpulib"];
    compile(
        &clang,
        "c/device/device.c",
        "device",
        &[&gpu[..], &["-ffreestanding", "-fconvergent-functions"]].concat(),
    );
}

fn compile(clang: &Path, source: &str, name: &str, target: &[&str]) {
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // Loops are left for the user's own pipeline, which knows the target and the lengths.
    let built = Command::new(clang)
        .args(["-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops", "-fno-strict-aliasing"])
        .args(["-fno-math-errno", "-ffp-contract=off", "-Wall", "-Wextra", "-Werror", "-emit-llvm", "-c"])
        .args(target)
        .args([source, "-o"])
        .arg(folder.join(name).with_extension("bc"))
        .status()
        .unwrap_or_else(|error| panic!("cannot run {}: {error}; install clang-22", clang.display()));
    assert!(built.success(), "{source} did not compile");
}
