//! Links relocatable device code as nvcc does, and makes the derivatives that have waited for that.
//!
//! The result is one more object for the host's link, which holds all device code and registers it.

use super::{DEFAULT_ARCHITECTURE, Marker, Toolkit, architectures, joined, last_value};
use crate::Result;
use crate::cli::command_line::{Argument, CommandLine};
use crate::install::toolchain::Toolchain;
use crate::process::{Children, Ending};
use enzyme_cc_link::{DeviceInput, DeviceObject};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// What the command line says about a device link, should there be one.
#[derive(Debug)]
pub struct DeviceLink {
    toolkit: Result<Toolkit>,
    architectures: Vec<String>,
    for_ptxas: Vec<OsString>,
    /// The host's link is not wanted.
    pub is_last_step: bool,
}

enum Stop {
    /// A tool has failed, and has said why.
    Ended(Ending),
    Failed(String),
}

impl From<String> for Stop {
    fn from(message: String) -> Stop {
        Stop::Failed(message)
    }
}

struct Linker<'l> {
    link: &'l DeviceLink,
    toolkit: &'l Toolkit,
    children: &'l Children,
    clang: &'l Path,
}

impl DeviceLink {
    pub fn of(line: &CommandLine, toolchain: &Toolchain) -> DeviceLink {
        let for_ptxas = line.arguments.iter().filter(|argument| argument.option() == Some("-Xcuda-ptxas"));
        DeviceLink {
            toolkit: Toolkit::find(last_value(line, "--cuda-path=").map(Path::new), toolchain),
            architectures: architectures(line).into_iter().filter(|name| name != "native").collect(),
            for_ptxas: for_ptxas.flat_map(Argument::words).cloned().collect(),
            is_last_step: line.has(&[Marker::DEVICE_LINK]),
        }
    }

    pub fn run(
        &self,
        children: &Children,
        clang: &Path,
        inputs: &[DeviceInput],
        output: &Path,
    ) -> Result<Ending> {
        let linker =
            Linker { link: self, toolkit: self.toolkit.as_ref().map_err(String::clone)?, children, clang };
        match linker.link(inputs, output) {
            Ok(()) => Ok(Ending::Success),
            Err(Stop::Ended(ending)) => Ok(ending),
            Err(Stop::Failed(message)) => Err(message),
        }
    }
}

impl Linker<'_> {
    fn run(
        &self,
        program: impl Into<OsString>,
        arguments: impl IntoIterator<Item = OsString>,
    ) -> Result<(), Stop> {
        match self.children.run(&[program.into()].into_iter().chain(arguments).collect::<Vec<_>>())? {
            Ending::Success => Ok(()),
            ending => Err(Stop::Ended(ending)),
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.children.folder().join(name)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let file = self.file(name);
        std::fs::write(&file, bytes)
            .map(|()| file)
            .map_err(|error| format!("cannot write a temporary file: {error}"))
    }

    fn link(&self, inputs: &[DeviceInput], output: &Path) -> Result<(), Stop> {
        let objects = || inputs.iter().flat_map(|input| &input.objects);
        let is_merged =
            |object: &DeviceObject| !object.frames.is_empty() && objects().any(|any| any.is_waiting);
        let merged: Vec<&DeviceObject> = objects().filter(|object| is_merged(object)).collect();
        let mut others: Vec<OsString> = Vec::new();
        for input in inputs {
            if !input.objects.iter().any(is_merged) {
                others.push(input.path.clone().into());
                continue;
            }
            for object in input.objects.iter().filter(|object| !is_merged(object)) {
                others.push(self.write(&format!("member{}.o", others.len()), &object.bytes)?.into());
            }
        }
        let mut architectures = self.link.architectures.clone();
        if architectures.is_empty() {
            let first = objects().map(|object| object.architectures.clone()).find(|names| !names.is_empty());
            architectures = first.unwrap_or_else(|| vec![DEFAULT_ARCHITECTURE.into()]);
        }

        let (registry, fat_binary) = (self.file("registry.h"), self.file("fat-binary.h"));
        let mut images = vec!["-64".into(), "-link".into(), joined("--embedded-fatbin=", &fat_binary)];
        for architecture in &architectures {
            let cubin = self.file(&format!("{architecture}.cubin"));
            let derived = (!merged.is_empty()).then(|| self.derive(&merged, architecture)).transpose()?;
            let options =
                [format!("--arch={architecture}").into(), joined("--register-link-binaries=", &registry)];
            let rest = [
                joined("-L", &self.toolkit.libraries()),
                "-lcudadevrt".into(),
                "-o".into(),
                cubin.clone().into(),
            ];
            self.run(
                self.toolkit.programs.join("nvlink"),
                options.into_iter().chain(derived).chain(others.clone()).chain(rest),
            )?;
            images.push(joined(
                &format!("--image3=kind=elf,sm={},file=", architecture.trim_start_matches("sm_")),
                &cubin,
            ));
        }
        self.run(self.toolkit.programs.join("fatbinary"), images)?;
        let listed = std::fs::read_to_string(&registry)
            .map_err(|error| format!("nvlink has left no list: {error}"))?;
        self.write("registry.h", with_modules(&listed, &merged).as_bytes())?;
        self.register(output)
    }

    /// Returns the machine code of the objects, with their derivatives.
    fn derive(&self, objects: &[&DeviceObject], architecture: &str) -> Result<OsString, Stop> {
        let (bitcode, cubin) = (self.file("linked.bc"), self.file("linked.cubin"));
        let mut arguments =
            vec!["--architecture".into(), architecture.into(), "-o".into(), bitcode.clone().into()];
        arguments.extend(self.toolkit.libdevice().map(|path| joined("--libdevice=", &path)));
        for (number, object) in objects.iter().enumerate() {
            if !object.architectures.iter().any(|known| known == architecture) {
                return Err(format!("{} has no device code for {architecture}", object.name).into());
            }
            let file = self.write(&format!("device{number}.frames"), &object.frames)?;
            arguments.push(joined(if object.is_member { "--member=" } else { "--object=" }, &file));
        }
        let engine = crate::install::toolchain::plugin()?;
        self.run(&engine, arguments)?;
        let level = if objects.iter().all(|object| object.is_unoptimised) { "-O0" } else { "-O3" };
        let options = ["--target=nvptx64-nvidia-cuda", &format!("-march={architecture}"), level, "-w", "-c"]
            .map(OsString::from);
        let files = [joined("-fpass-plugin=", &engine), bitcode.into(), "-o".into(), cubin.clone().into()];
        self.run(self.clang, [&options[..], &self.toolkit.options(), &self.link.for_ptxas, &files].concat())?;
        Ok(cubin.into())
    }

    /// Compiles the toolkit's source that registers the linked code with the CUDA runtime.
    fn register(&self, output: &Path) -> Result<(), Stop> {
        let options = [
            "-xc++",
            "-c",
            "-w",
            "-fPIC",
            "-DFATBINFILE=\"fat-binary.h\"",
            "-DREGISTERLINKBINARYFILE=\"registry.h\"",
            "-D__NV_EXTRA_INITIALIZATION=",
            "-D__NV_EXTRA_FINALIZATION=",
            "-D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__",
        ];
        let folders =
            [self.children.folder(), &self.toolkit.target.join("include")].map(|folder| joined("-I", folder));
        let files = [self.toolkit.programs.join("crt/link.stub").into(), joined("-o", output)];
        self.run(self.clang, options.map(OsString::from).into_iter().chain(folders).chain(files))
    }
}

/// nvlink lists a module for each file that it has read. The merged code stands for those of its objects.
fn with_modules(listed: &str, merged: &[&DeviceObject]) -> String {
    let theirs = listed
        .lines()
        .filter(|line| line.starts_with("DEFINE_REGISTER_FUNC") && !line.ends_with("_linked_cubin)"))
        .map(String::from);
    let ours = merged.iter().map(|object| format!("DEFINE_REGISTER_FUNC({})", object.module));
    let lines: Vec<String> = theirs.chain(ours).collect();
    format!("#define NUM_PRELINKED_OBJECTS {}\n{}\n", lines.len(), lines.join("\n"))
}
