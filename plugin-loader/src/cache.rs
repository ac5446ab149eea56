//! Objects that earlier links have compiled, by a hash of all that went into them.
//!
//! Invariant: the cache only saves time. An entry appears whole, by a rename, and ends with a checksum that also covers
//! its name. So links need no lock, and whatever is missing, damaged or cannot be written is compiled again.

use enzyme_cc_llvm::across::Product;
use enzyme_cc_protocol::CacheSettings;
use std::fs::{self, File};
use std::hash::Hash;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::{Xxh3, xxh3_128_with_seed};

/// Within the user's folder. Another format gets another.
const FOLDER: &str = "objects-1";
/// A file that an interrupted link has left half written is removed at this age.
const ABANDONED: Duration = Duration::from_secs(3600);
const UNFINISHED: &str = ".tmp";

pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
    /// It has hashed clang's path, size and time, which every key starts with.
    compiler: Xxh3,
}

impl Cache {
    pub fn open(settings: &CacheSettings, clang: &Path) -> Option<Cache> {
        let (path, mut compiler) = (clang.canonicalize().ok()?, Xxh3::new());
        let file = path.metadata().ok()?;
        (path, file.len(), file.modified().ok()?, std::env::var_os("CCC_OVERRIDE_OPTIONS"))
            .hash(&mut compiler);
        Some(Cache {
            folder: Path::new(&settings.folder).join(FOLDER),
            most_bytes: settings.most_bytes,
            compiler,
        })
    }

    /// Absent if the object depends on more than the product: a coverage build writes its own path into it.
    fn key(&self, product: &Product) -> Option<u128> {
        let is_impure = |flag: &String| {
            flag.ends_with("-coverage") || flag == "-fprofile-arcs" || flag.starts_with("-fcs-profile")
        };
        let mut hasher = self.compiler.clone();
        (&product.flags, &product.bitcode).hash(&mut hasher);
        (!product.flags.iter().any(is_impure)).then(|| hasher.digest128())
    }

    fn path(&self, key: u128) -> PathBuf {
        self.folder.join(format!("{key:032x}"))
    }

    /// Returns whether it has written the product's object.
    pub fn fetch(&self, product: &Product, object: &Path) -> bool {
        let fetch = || {
            let key = self.key(product)?;
            let entry = fs::read(self.path(key)).ok()?;
            let (bytes, _) = entry.split_last_chunk().filter(|(bytes, sum)| **sum == checksum(key, bytes))?;
            let _ = File::open(self.path(key)).and_then(|file| file.set_modified(SystemTime::now()));
            fs::write(object, bytes).ok()
        };
        fetch().is_some()
    }

    pub fn store(&self, product: &Product, object: &Path) {
        let store = |key: u128| -> std::io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let (bytes, mut file) =
                (fs::read(object)?, tempfile::Builder::new().prefix(UNFINISHED).tempfile_in(&self.folder)?);
            file.write_all(&bytes)?;
            file.write_all(&checksum(key, &bytes))?;
            file.persist(self.path(key))?;
            Ok(())
        };
        if let Some(key) = self.key(product) {
            let _ = store(key);
        }
    }

    /// Removes the entries that were used longest ago, until the rest fit.
    pub fn trim(&self) {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let Ok((used, size)) = entry.metadata().and_then(|file| Ok((file.modified()?, file.len())))
            else {
                continue;
            };
            if !entry.file_name().as_encoded_bytes().starts_with(UNFINISHED.as_bytes()) {
                entries.push((used, size, entry.path()));
            } else if used.elapsed().is_ok_and(|age| age > ABANDONED) {
                let _ = fs::remove_file(entry.path());
            }
        }
        entries.sort();
        let mut kept = 0;
        for (_, size, path) in entries.into_iter().rev() {
            kept += size;
            if kept > self.most_bytes {
                let _ = fs::remove_file(path);
            }
        }
    }
}

fn checksum(key: u128, bytes: &[u8]) -> [u8; 16] {
    xxh3_128_with_seed(bytes, key as u64).to_le_bytes()
}
