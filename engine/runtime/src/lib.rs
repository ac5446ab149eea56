//! The routines that derivatives call. They are C, compiled to bitcode, and linked into each module that has a request.

pub mod abi;

/// The clang that has compiled them.
pub const CLANG: &str = env!("CLANG");

macro_rules! bitcode {
    ($($name:ident = $file:literal,)*) => {$(
        pub const $name: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/", $file, ".bc"));
    )*};
}

bitcode! {
    SUPPORT = "support",
    DEVICE = "device",
    FORTRAN = "fortran",
    DIAGNOSE = "diagnose",
    SPECIAL = "special",
    MPI = "mpi",
    STARTUP = "startup",
    SBLAS = "sblas",
    DBLAS = "dblas",
    CBLAS = "cblas",
    ZBLAS = "zblas",
    SMODELS = "smodels",
    DMODELS = "dmodels",
    CMODELS = "cmodels",
    ZMODELS = "zmodels",
    SFFTW = "sfftw",
    DFFTW = "dfftw",
}
