//! The two families of MPI. Their ranks stay on this machine, and talk through shared memory.

use super::{DRIVER, Scratch};
use std::path::Path;
use std::process::Command;

#[derive(Clone, Copy)]
pub enum Mpi {
    Open,
    Mpich,
}

impl Mpi {
    fn suffix(self) -> &'static str {
        if let Mpi::Open = self { "openmpi" } else { "mpich" }
    }

    /// The library's wrapper, around the driver.
    pub fn compiler(self, scratch: &Scratch, source: &Path) -> Command {
        let wrapper = if source.extension() == Some("c".as_ref()) { "mpicc" } else { "mpif90" };
        let mut command = scratch.command(format!("{wrapper}.{}", self.suffix()));
        command.envs(["OMPI_CC", "OMPI_FC", "MPICH_CC", "MPICH_FC"].map(|variable| (variable, DRIVER)));
        command
    }

    pub fn launcher(self, scratch: &Scratch, ranks: &str) -> Command {
        let mut command = scratch.command(format!("mpirun.{}", self.suffix()));
        match self {
            Mpi::Open => command
                .args(["--allow-run-as-root", "--oversubscribe", "-H", &format!("localhost:{ranks}")])
                .args([
                    "--mca",
                    "pml",
                    "ob1",
                    "--mca",
                    "btl",
                    "self,vader",
                    "--mca",
                    "oob_tcp_if_include",
                    "lo",
                ])
                .args(["--mca", "mpi_yield_when_idle", "1"])
                .env("TMPDIR", scratch.path("")),
            Mpi::Mpich => {
                command.args(["-launcher", "fork", "-hosts", "127.0.0.1"]).env("UCX_TLS", "self,sm")
            }
        };
        command.args(["-np", ranks]);
        command
    }
}
