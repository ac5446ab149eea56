//! The runtime: the routines that derivatives call.
//!
//! A program needs no library of ours. The routines are C, in `c/`, which the build script compiles to *bundles* of
//! bitcode. The engine links the bundles that a module needs into that module, and drops the routines that stay unused.
//! So LLVM can inline a routine into a derivative, and an outer request can differentiate the routines that an inner
//! derivative calls, as it does the user's code. A routine that must be treated otherwise has a [`Role`].
//!
//! # Layers
//!
//! Each C file and each header compiles alone, and no files depend on each other in a cycle. A folder only includes
//! headers of the folders above it in this table.
//!
//! | Folder | Holds |
//! |---|---|
//! | `abi/` | Generated headers, with the constants of [`abi`] and of the engine's IR |
//! | `base/` | Names and attributes, the context of a request, failure, locks |
//! | `shadows/` | Copying, clearing and adding to shadow memory |
//! | `tape/` | The tape, and what else lasts from the forward sweep to the reverse sweep |
//! | `primal/` | What preparation adds to the primal: jumps, indirect calls, trials of shortcuts |
//! | `special/` | Special functions |
//! | `tags/` | Derivatives of memory whose types are not known |
//! | `threads/` | OpenMP's teams |
//! | `loops/` | Marked loops: checkpoints and steady states |
//! | `vectors/` | Elementary functions on vectors |
//! | `kernels/` | The kernels that `gpu/` launches |
//! | `gpu/` | The host's side of CUDA: memory and launches |
//! | `device/` | The GPU's side, with a folder for what each maker does differently |
//! | `models/` | Library functions, restated in C that the engine can differentiate |
//! | `libraries/` | The hooks of BLAS, LAPACK, FFTW, cuBLAS and MPI |
//! | `fortran/` | Models of flang's runtime |
//! | `diagnose/` | `--enzyme-check` and `--enzyme-trap-nan` |
//! | `startup/` | Finding the private symbols of shared libraries |
//!
//! # Adding a routine
//!
//! Define `PUBLIC(name)` in a file of the right folder; the engine asks for it by `name`. A new file joins the bundle
//! that takes its folder, as `build/bundles.rs` lists them. A function that other files call is declared in the header
//! beside its file. Whatever is not `PUBLIC` is internal to its bundle, so bundles can only call each other's public routines.

pub mod abi;
mod role;

pub use role::Role;

/// The clang that has compiled the runtime.
pub const CLANG: &str = env!("CLANG");

macro_rules! bundles {
    ($($(#[$doc:meta])* $name:ident = $file:literal,)*) => {$(
        $(#[$doc])*
        pub const $name: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/", $file, ".bc"));
    )*};
}

bundles! {
    /// For every module with a request that runs on a CPU: all from `base/` to `models/`, except `device/` and the
    /// special functions other than `polygamma`.
    CORE = "core",
    /// For a module of NVIDIA's GPUs, in place of [`CORE`]: `device/`, and the few files that serve both. It is compiled
    /// for sm_70 and linked into modules for any architecture, so the engine asks for a newer instruction only where that exists.
    NVIDIA = "nvidia",
    /// The same for AMD's.
    AMD = "amd",
    /// For a module that calls a special function: Bessel's functions, and the formulas that give derivatives.
    SPECIAL = "special",
    /// For a module with Fortran code.
    FORTRAN = "fortran",
    /// For a module that calls MPI.
    MPI = "mpi",
    /// For a module that is built with `--enzyme-check` or `--enzyme-trap-nan`.
    DIAGNOSE = "diagnose",
    /// For a module whose derivatives reach into a shared library.
    STARTUP = "startup",
    /// The hooks of BLAS and LAPACK for `float`.
    SBLAS = "sblas",
    /// The hooks of BLAS and LAPACK for `double`.
    DBLAS = "dblas",
    /// The hooks of BLAS and LAPACK for complex `float`.
    CBLAS = "cblas",
    /// The hooks of BLAS and LAPACK for complex `double`.
    ZBLAS = "zblas",
    /// BLAS and LAPACK as plain loops for `float`. These models serve where a hook cannot: in nested requests,
    /// views and checks, and for the decompositions.
    SMODELS = "smodels",
    /// The models of BLAS and LAPACK for `double`.
    DMODELS = "dmodels",
    /// The models of BLAS and LAPACK for complex `float`, without the decompositions.
    CMODELS = "cmodels",
    /// The models of BLAS and LAPACK for complex `double`, without the decompositions.
    ZMODELS = "zmodels",
    /// The hook of FFTW for `float`.
    SFFTW = "sfftw",
    /// The hook of FFTW for `double`.
    DFFTW = "dfftw",
    /// The hooks of cuBLAS for `float`.
    SCUBLAS = "scublas",
    /// The hooks of cuBLAS for `double`.
    DCUBLAS = "dcublas",
}
