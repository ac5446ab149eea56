//! Builds the runtime's bundles of bitcode, with the LLVM that `llvm-sys` found.
//!
//! The files of a bundle are compiled without any optimisation pass, and linked. All that is not public is made
//! internal, and only then is the whole optimised. So a call from one file to another costs no more than one within a file.

#[path = "../src/abi.rs"]
mod abi;
mod bundles;
mod headers;
mod roles;

use bundles::Bundle;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{env, fs, thread};

/// The files that decide how a bundle is built, apart from its C.
const RECIPE: [&str; 3] = [include_str!("main.rs"), include_str!("bundles.rs"), include_str!("roles.rs")];

struct Builder {
    /// The folder of LLVM's programs.
    tools: PathBuf,
    out: PathBuf,
    /// A hash of what any bundle may depend on.
    common_inputs: DefaultHasher,
}

fn main() {
    println!("cargo::rerun-if-changed=c");
    let config = env::var("DEP_LLVM_22_CONFIG_PATH").expect("llvm-sys names its llvm-config");
    let tools = PathBuf::from(run(Command::new(config).arg("--bindir")).trim());
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo::rustc-env=CLANG={}", tools.join("clang").display());

    let mut generated = headers::all();
    let kernels = bundles::kernels();
    let mut compiler = kernels.compiler(&kernels.units[0], &tools.join("clang"), &out);
    let kernels = run(compiler.args(["-S", "-o", "-"]).arg(Path::new("c").join(&kernels.units[0].source)));
    generated.push(("abi/kernels.h".into(), format!("#pragma once\n#define KERNELS {kernels:?}\n")));
    for (path, text) in &generated {
        write(&out.join(path), text);
    }
    let mut common_inputs = DefaultHasher::new();
    (RECIPE, generated, run(Command::new(tools.join("clang")).arg("--version"))).hash(&mut common_inputs);
    hash_headers(Path::new("c"), &mut common_inputs);

    let builder = Builder { tools, out, common_inputs };
    let bundles = bundles::all();
    builder.update(&bundles);
    let roles: String = bundles.iter().map(|bundle| read(&builder.file(bundle, "roles"))).collect();
    write(&builder.out.join("roles.rs"), &roles::as_match(&roles));
}

impl Builder {
    /// Builds the bundles whose inputs have changed. Cargo runs this script after any change to the IR's crate, and
    /// that seldom changes a header.
    fn update(&self, bundles: &[Bundle]) {
        let is_stale = |bundle: &&Bundle| {
            fs::read_to_string(self.file(bundle, "stamp")).ok() != Some(self.stamp(bundle))
        };
        let stale: Vec<&Bundle> = bundles.iter().filter(is_stale).collect();
        for bundle in &stale {
            write(&self.file(bundle, "stamp"), "");
        }

        let units = stale.iter().flat_map(|bundle| bundle.units.iter().map(move |unit| (bundle, unit)));
        in_parallel(units, |(bundle, unit)| {
            run(bundle
                .compiler(unit, &self.tools.join("clang"), &self.out)
                .args(["-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c"])
                .arg(Path::new("c").join(&unit.source))
                .arg("-o")
                .arg(self.out.join(bundle.object(unit))));
        });
        in_parallel(stale.iter(), |bundle| {
            self.link_and_optimise(bundle);
            write(&self.file(bundle, "stamp"), &self.stamp(bundle));
        });
    }

    fn link_and_optimise(&self, bundle: &Bundle) {
        let tool = |name: &str| Command::new(self.tools.join(name));
        let objects = bundle.units.iter().map(|unit| self.out.join(bundle.object(unit)));
        let mut module = run(tool("llvm-link").arg("-S").args(objects));
        write(&self.file(bundle, "roles"), &roles::take_from(&mut module));

        let [linked, internalised, optimised] =
            ["linked.ll", "internalised.bc", "optimised.bc"].map(|name| self.file(bundle, name));
        write(&linked, &module);
        let public = format!("-internalize-public-api-list={}*", abi::PREFIX);
        run(tool("opt")
            .args(["-passes=internalize,globaldce", &public])
            .arg(linked)
            .arg("-o")
            .arg(&internalised));
        let to_bitcode = ["-Wno-unused-command-line-argument", "-emit-llvm", "-c"];
        run(tool("clang").args(&bundle.flags).args(to_bitcode).arg(internalised).arg("-o").arg(&optimised));

        // Given bitcode, clang keeps the names that its passes make up. They would only slow each request down.
        let finished = self.out.join(format!("{}.bc", bundle.name));
        run(tool("opt").arg("-discard-value-names").arg(optimised).arg("-o").arg(finished));
    }

    /// A hash of all that the bundle is built from.
    fn stamp(&self, bundle: &Bundle) -> String {
        let mut hasher = self.common_inputs.clone();
        for unit in &bundle.units {
            (&unit.source, read(&Path::new("c").join(&unit.source))).hash(&mut hasher);
        }
        hasher.finish().to_string()
    }

    /// An intermediate file of the bundle's.
    fn file(&self, bundle: &Bundle, name: &str) -> PathBuf {
        self.out.join(&bundle.name).join(name)
    }
}

fn hash_headers(folder: &Path, hasher: &mut DefaultHasher) {
    let entries = folder.read_dir().expect("the folder can be read");
    let mut paths: Vec<PathBuf> =
        entries.map(|entry| entry.expect("the folder can be read").path()).collect();
    paths.sort();
    for path in paths {
        if path.is_dir() {
            hash_headers(&path, hasher);
        } else if path.extension().is_some_and(|extension| extension == "h") {
            (&path, read(&path)).hash(hasher);
        }
    }
}

/// Works through the items on as many threads as cargo allows.
fn in_parallel<T>(items: impl Iterator<Item = T> + Send, work: impl Fn(T) + Sync) {
    let threads = env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()).unwrap_or(1);
    let items = Mutex::new(items);
    let next = || items.lock().expect("no thread fails while it takes an item").next();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some(item) = next() {
                    work(item);
                }
            });
        }
    });
}

/// Returns what the command prints.
fn run(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap_or_else(|error| {
        panic!("cannot run {}: {error}; install clang-22 and llvm-22-dev", command.get_program().display())
    });
    assert!(output.status.success(), "{command:?} has failed");
    String::from_utf8(output.stdout).expect("LLVM's programs print UTF-8")
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().expect("the file is in a folder"))
        .and_then(|()| fs::write(path, text))
        .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}
