//! Finds the CUDA toolkit, in NVIDIA's layout or in conda's.

use crate::Result;
use crate::install::toolchain::Toolchain;
use std::path::{Path, PathBuf};

const VARIABLES: [&str; 2] = ["CUDA_HOME", "CUDA_PATH"];

#[derive(Clone, Debug)]
pub struct Toolkit {
    /// What clang calls the CUDA path: it holds `include`, `nvvm` and the libraries.
    pub target: PathBuf,
    /// It holds `ptxas`, `fatbinary` and `nvlink`.
    pub programs: PathBuf,
}

impl Toolkit {
    /// `given` is the command line's `--cuda-path`.
    pub fn find(given: Option<&Path>, toolchain: &Toolchain) -> Result<Toolkit> {
        let named = VARIABLES
            .iter()
            .find_map(|name| Some((*name, std::env::var_os(name).filter(|it| !it.is_empty())?)));
        let above_nvcc =
            || Some(toolchain.tool(None, "nvcc")?.canonicalize().ok()?.parent()?.parent()?.to_owned());
        let (source, root) = match (given, named) {
            (Some(root), _) => ("--cuda-path", root.to_owned()),
            (_, Some((name, root))) => (name, root.into()),
            _ => (
                "nvcc",
                above_nvcc().ok_or_else(|| {
                    format!(
                        "no CUDA toolkit is found\nnote: set CUDA_HOME, or put nvcc on PATH; {}",
                        toolchain.how_to_get("nvcc")
                    )
                })?,
            ),
        };
        Toolkit::at(&root).ok_or_else(|| {
            format!(
                "{source} leads to {}, where there is no CUDA toolkit with `ptxas` and `cuda.h`",
                root.display()
            )
        })
    }

    fn at(root: &Path) -> Option<Toolkit> {
        let first_with =
            |folders: [PathBuf; 2], file: &str| folders.into_iter().find(|it| it.join(file).exists());
        let system =
            if cfg!(target_arch = "aarch64") { "targets/sbsa-linux" } else { "targets/x86_64-linux" };
        Some(Toolkit {
            target: first_with([root.into(), root.join(system)], "include/cuda.h")?,
            programs: first_with([root.join("bin"), root.join("../../bin")], "ptxas")?,
        })
    }

    pub fn libraries(&self) -> PathBuf {
        Some(self.target.join("lib64"))
            .filter(|folder| folder.exists())
            .unwrap_or_else(|| self.target.join("lib"))
    }

    pub fn libdevice(&self) -> Option<PathBuf> {
        Some(self.target.join("nvvm/libdevice/libdevice.10.bc")).filter(|file| file.exists())
    }

    /// The options that lead clang to it.
    pub fn options(&self) -> [std::ffi::OsString; 2] {
        [super::joined("--cuda-path=", &self.target), super::joined("-B", &self.programs)]
    }
}
