//! What the runs of clang for one CUDA file tell each other. Those for GPUs come first, and then the host's.

use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

/// It holds a frame for each architecture, and is excluded from executables and shared libraries.
pub const SECTION: &str = ".enzyme.device.bc";

/// A file of this name in the folder says that the host wants kernels which the GPUs' code still lacks.
pub const RUN_AGAIN: &str = "run-again";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Cuda {
    /// The driver's temporary folder.
    pub folder: PathBuf,
    pub libdevice: Option<PathBuf>,
    /// For each of AMD's architectures, the libraries that clang links, in order.
    pub amd_libraries: BTreeMap<String, Vec<PathBuf>>,
    /// Device code may call that of other files.
    pub is_relocatable: bool,
    /// Device code has a level of its own, so what the driver has asked for the host's `-O0` does not apply.
    pub has_own_level: bool,
    /// `sqrtf` is rounded correctly.
    pub has_exact_root: bool,
    /// Where to leave the device code as text, as it goes to the code generator.
    pub keep: Option<PathBuf>,
}

/// A kernel, by its name on the device, of which the host wants a derivative.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct KernelDerivative {
    pub kernel: String,
    pub is_reverse: bool,
}

/// What a kernel with a derivative needs of its launch.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Needs {
    /// How many times its dynamic shared memory.
    pub parts: u64,
    /// So many more bytes of that, for the shadows that static shared memory has no room for.
    pub moved: u64,
    /// There is a copy of it with few enough registers for the largest block.
    pub has_bounded: bool,
    pub is_recursive: bool,
    /// It repeats a launch, with the numbers that atomic counters have given to that.
    pub has_log: bool,
    /// A bit for each of the first 64 words of the kernel's arguments: as a pointer, it may be read through, written
    /// through, or stand for the end of an array.
    pub manners: [u64; 3],
}

impl Needs {
    /// One launch serves all architectures.
    pub fn include(&mut self, other: Needs) {
        self.parts = self.parts.max(other.parts);
        self.moved = self.moved.max(other.moved);
        self.has_bounded |= other.has_bounded;
        self.is_recursive |= other.is_recursive;
        self.has_log |= other.has_log;
        self.manners = [0, 1, 2].map(|index| self.manners[index] | other.manners[index]);
    }

    pub fn words(self) -> [u64; 8] {
        let [read, written, reaching_back] = self.manners;
        [
            self.parts,
            self.moved,
            self.has_bounded.into(),
            self.is_recursive.into(),
            self.has_log.into(),
            read,
            written,
            reaching_back,
        ]
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    /// By the kernel's name.
    pub needs: BTreeMap<String, Needs>,
    /// The derivatives that the host launches.
    pub wanted: BTreeSet<KernelDerivative>,
    /// The derivatives that the device code has.
    pub provided: BTreeSet<KernelDerivative>,
}

pub struct Notes {
    pub facts: Facts,
    file: PathBuf,
}

fn contents(file: &Path) -> Result<Vec<u8>, String> {
    match std::fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        read => read.map_err(|error| format!("cannot read {}: {error}", file.display())),
    }
}

fn unwritable(file: &Path) -> impl Fn(std::io::Error) -> String {
    move |error| format!("cannot write {}: {error}", file.display())
}

impl Notes {
    pub fn of(cuda: &Cuda, source: &str) -> Result<Notes, String> {
        let mut hasher = DefaultHasher::new();
        source.hash(&mut hasher);
        let file = cuda.folder.join(format!("notes-{:x}", hasher.finish()));
        Ok(Notes { facts: serde_json::from_slice(&contents(&file)?).unwrap_or_default(), file })
    }

    pub fn save(&self) -> Result<(), String> {
        let text = serde_json::to_vec(&self.facts).expect("the fields are plain data");
        std::fs::write(&self.file, text).map_err(unwritable(&self.file))
    }

    pub fn add_frame(&self, frame: &[u8]) -> Result<(), String> {
        let file = self.file.with_extension("frames");
        let opened = std::fs::File::options().create(true).append(true).open(&file);
        opened.and_then(|mut frames| frames.write_all(frame)).map_err(unwritable(&file))
    }

    /// The frames so far, which are then forgotten.
    pub fn take_frames(&self) -> Result<Vec<u8>, String> {
        let file = self.file.with_extension("frames");
        let frames = contents(&file)?;
        std::fs::write(&file, "").map_err(unwritable(&file))?;
        Ok(frames)
    }

    pub fn ask_for_another_run(&self) -> Result<(), String> {
        let file = self.file.with_file_name(RUN_AGAIN);
        std::fs::write(&file, "").map_err(unwritable(&file))
    }
}
