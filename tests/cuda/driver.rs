//! Builds as the users of nvcc and hipcc write them.

use crate::common::directives::trial;
use crate::common::{DRIVER, Outcome, Scratch, in_repository};
use crate::emulation::emulate;
use crate::{hipcc, nvcc, own_toolkit, with_toolkit};
use libtest_mimic::Trial;
use std::path::PathBuf;

const SQUARE: &str = "static __device__ int calls;
__device__ double square(double x) { return atomicAdd(&calls, 1), x * sin(x); }
__device__ int count() { return calls; }
";

const MAIN: &str = r#"#include "check.cuh"
__device__ double square(double);
__device__ int count();
__device__ void squares(const double *x, double *y, int) {
  extern __shared__ double row[];
  row[threadIdx.x] = square(x[threadIdx.x]);
  __syncthreads();
  y[threadIdx.x] = row[7 - threadIdx.x];
}
__global__ void read_count(int *out) { *out = count(); }
int main() {
  check<squares>(8, 8, 8, 1, 8, 64);
  const OnDevice<int> calls(std::vector<int>(1));
  read_count<<<1, 1>>>(calls.data);
  expect("calls", 0, calls.read()[0], 5 * 8, 0);
}
"#;

const KERNEL: &str = "#include <enzyme/enzyme.h>
__device__ float cube(float x) { return x * x * expf(x); }
__global__ void slope(float *x) { *x = __enzyme_autodiff_float((void *)cube, *x); }
int main() { slope<<<1, 1>>>(nullptr); }
";

pub fn trials() -> Vec<Trial> {
    macro_rules! named {
        ($($test:ident),*) => { vec![$(trial(concat!("driver::", stringify!($test)), $test)),*] };
    }
    named![
        device_functions_of_other_files_are_differentiated_at_link,
        a_separate_device_link_takes_objects_of_nvcc,
        a_function_that_no_file_defines_is_named,
        make_takes_it_for_nvcc,
        cmake_takes_it_for_its_cuda_compiler,
        outputs_have_the_names_that_nvcc_gives,
        what_cannot_be_done_is_named,
        it_takes_the_command_lines_of_hipcc
    ]
}

fn project() -> Scratch {
    let check =
        std::fs::read_to_string(in_repository("tests/cuda/check.cuh")).expect("the header can be read");
    Scratch::with(&[("square.cu", SQUARE), ("main.cu", MAIN), ("kernel.cu", KERNEL), ("check.cuh", &check)])
}

/// Absent if the toolkit is found through `PATH`.
fn home() -> Option<PathBuf> {
    own_toolkit().or(std::env::var_os("CUDA_HOME").map(PathBuf::from))
}

fn holds(scratch: &Scratch, file: &str, text: &str) -> bool {
    scratch.bytes(file).windows(text.len()).any(|bytes| bytes == text.as_bytes())
}

fn device_functions_of_other_files_are_differentiated_at_link() {
    for level in ["-O0", "-O3"] {
        let scratch = project();
        nvcc(&scratch, &["-arch=sm_90", level, "-dc", "main.cu", "square.cu"]).succeeds().says_nothing();
        scratch.run("ar", &["rc", "libsquare.a", "square.o"]).succeeds();
        nvcc(&scratch, &["--keep", "main.o", "-L.", "-lsquare", "-o", "for-gpu"]).succeeds().says_nothing();
        let symbols = scratch.run("nm", &["--undefined-only", "--just-symbols", "main.o"]).succeeds().stdout;
        let register =
            symbols.lines().find(|name| name.starts_with("__cudaRegisterLinked")).expect("it is relocatable");
        scratch
            .write("link.cpp", &format!("extern \"C\" void {register}(void (*all)(void *)) {{ all(0); }}"));
        emulate(&scratch, &scratch.text("linked.sm_90.ll"), &["main.o", "link.cpp"], true).succeeds();
    }
}

fn a_separate_device_link_takes_objects_of_nvcc() {
    let scratch = project();
    scratch
        .write("other.cu", "__device__ int count(); __global__ void from_nvcc(int *out) { *out = count(); }");
    let real = home().map_or("nvcc".into(), |home| home.join("bin/nvcc"));
    scratch.run(real, &["-arch=sm_80", "-dc", "other.cu"]).succeeds();
    nvcc(&scratch, &["-arch", "sm_80", "-rdc=true", "-c", "main.cu", "square.cu"]).succeeds();
    let objects = ["main.o", "square.o", "other.o"];
    nvcc(&scratch, &[&["-arch=sm_80", "-dlink"], &objects[..]].concat()).succeeds();
    assert!(
        holds(&scratch, "a_dlink.o", "from_nvcc") && !holds(&scratch, "a_dlink.o", "link_with_enzyme_cc")
    );
    nvcc(&scratch, &[&objects[..], &["a_dlink.o"]].concat()).succeeds().says_nothing();
}

fn a_function_that_no_file_defines_is_named() {
    let scratch = project();
    for flags in [&["-rdc=true"][..], &[]] {
        let refused = nvcc(&scratch, &[flags, &["-arch=sm_90", "main.cu"]].concat()).refuses();
        refused.says("main.cu:6").says("cannot differentiate `square(double)`");
        assert!(!scratch.path("a.out").exists());
    }
}

fn make_takes_it_for_nvcc() {
    let scratch = project();
    let flags = "-O2 -std c++17 --use_fast_math -ccbin g++ -Xcompiler -Wall,-fPIC -Xptxas=-v -maxrregcount 64 \
        --expt-relaxed-constexpr -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=\\\"sm_90,compute_90\\\"";
    scratch.write(
        "Makefile",
        &format!("all: kernel.o\n\t$(NVCC) kernel.o -o all\n%.o: %.cu\n\t$(NVCC) {flags} -MMD -c $<\n"),
    );
    let made = Outcome::of(with_toolkit(&scratch, "make").arg(format!("NVCC={DRIVER} --cuda"))).succeeds();
    made.says("ignoring nvcc's option -ccbin").says("for 'sm_80'").says("for 'sm_90'");
    let images = scratch.bytes("kernel.o").windows(4).filter(|bytes| bytes == b"\x7fELF").count();
    assert_eq!(images, 3, "the object should hold code for two GPUs");
    assert!(scratch.text("kernel.d").starts_with("kernel.o: kernel.cu"));
}

fn cmake_takes_it_for_its_cuda_compiler() {
    let scratch = project();
    let lists = "cmake_minimum_required(VERSION 3.18)\nproject(slopes CUDA)\nadd_executable(one kernel.cu)
        add_executable(two main.cu square.cu)\ntarget_compile_options(two PRIVATE -rdc=true)\n";
    scratch.write("CMakeLists.txt", lists);
    let cmake = |arguments: &[&str]| {
        let mut command = with_toolkit(&scratch, "cmake");
        command.env("HOME", scratch.path("")).envs(home().map(|home| ("CUDAToolkit_ROOT", home)));
        Outcome::of(command.args(arguments)).succeeds()
    };
    cmake(&["-B", "build", &format!("-DCMAKE_CUDA_COMPILER={DRIVER}"), "-DCMAKE_CUDA_ARCHITECTURES=90"]);
    cmake(&["--build", "build"]);
    assert!(
        holds(&scratch, "build/one", ".nv.info._Z5slope")
            && holds(&scratch, "build/two", ".nv.info._Z10read_count")
    );
}

fn outputs_have_the_names_that_nvcc_gives() {
    let scratch =
        Scratch::with(&[("kernel.cu", KERNEL), ("enzyme.toml", "cuda-architectures = [\"sm_86\"]\n")]);
    nvcc(&scratch, &["--ptx", "-lineinfo", "kernel.cu"]).succeeds().says_nothing();
    assert!(
        scratch.text("kernel.ptx").contains(".target sm_86") && scratch.text("kernel.ptx").contains(".loc")
    );
    nvcc(&scratch, &["-cubin", "-G", "-O2", "kernel.cu"]).succeeds();
    assert!(holds(&scratch, "kernel.cubin", ".debug_info"));
    Outcome::of(with_toolkit(&scratch, DRIVER).args(["--cuda-gpu-arch=sm_75", "kernel.cu"]))
        .succeeds()
        .says_nothing();
    assert_eq!(scratch.files(), ["a.out", "enzyme.toml", "kernel.cu", "kernel.cubin", "kernel.ptx"]);
}

fn what_cannot_be_done_is_named() {
    let scratch = project();
    nvcc(&scratch, &["-lib", "kernel.cu"]).refuses().says("-lib").says("no equivalent");
    nvcc(&scratch, &["-arch=volta", "kernel.cu"]).refuses().says("`volta` is no architecture");
    let mut elsewhere = scratch.command(DRIVER);
    Outcome::of(elsewhere.env("CUDA_HOME", scratch.path("")).arg("kernel.cu"))
        .refuses()
        .says("CUDA_HOME leads to");
}

fn it_takes_the_command_lines_of_hipcc() {
    let kernel = format!("#include <hip/hip_runtime.h>\n{KERNEL}");
    let scratch =
        Scratch::with(&[("kernel.cpp", &kernel), ("kernel.hip", &kernel), ("plain.c", "int class;\n")]);
    hipcc(&scratch, &["--hip", "kernel.cpp", "plain.c", "-o", "both"]).succeeds().says_nothing();
    assert!(["gfx90a", "gfx942"].iter().all(|name| holds(&scratch, "both", &format!("amdhsa--{name}"))));
    hipcc(&scratch, &["--amdgpu-target=gfx90a", "-c", "kernel.hip"]).succeeds().says_nothing();
    assert!(holds(&scratch, "kernel.o", "amdhsa--gfx90a") && !holds(&scratch, "kernel.o", "gfx942"));
    hipcc(&scratch, &["--offload-arch=gfx1100", "-c", "kernel.hip"]).refuses().says("wavefronts of 64");
}
