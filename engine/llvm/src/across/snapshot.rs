//! Puts a file's early bitcode into its object, with the symbols that tell the link what to do.

use super::private;
use crate::Settings;
use crate::binding::{Linkage, Module};
use crate::calls::is_mistaken_for_library;
use crate::calls::targets::Targets;
use crate::driver::Served;
use crate::inspect::annotations::Annotations;
use crate::request::pending;
use enzyme_cc_protocol::frame::{Frame, SECTION, Summary};
use enzyme_cc_protocol::payload;
use enzyme_cc_protocol::symbols::{ANNOTATES, HAS_REQUESTS};
use std::collections::BTreeSet;

/// The module before its requests are served. An outer request in another file needs an inner one as
/// it was written, since a finished derivative has lost the marks that the engine reads.
pub struct Snapshot {
    summary: Summary,
    bitcode: Vec<u8>,
    annotated_symbols: BTreeSet<String>,
}

impl Snapshot {
    /// Absent if the link could have no use for it, or if the module is IR that already holds one.
    pub fn take(module: Module, settings: &Settings) -> Option<Snapshot> {
        let is_wanted = settings.embed
            && module.is_native()
            && module.globals().any(|global| !global.is_declaration())
            && !module.variables().any(|variable| variable.is_in_section(SECTION));
        if !is_wanted {
            return None;
        }
        let snapshot = Snapshot::of(module, settings);
        if snapshot.summary.is_pinned {
            private::pin(module, snapshot.id());
        }
        Some(snapshot)
    }

    pub fn of(module: Module, settings: &Settings) -> Snapshot {
        let requests = pending::number_all(module);
        let bitcode = module.to_bitcode();
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        hasher.update(&bitcode);
        hasher.update(Settings { file: settings.file.clone(), ..Settings::default() }.to_text().as_bytes());
        let summary = Summary {
            id: format!("{:016x}", hasher.digest()),
            settings: settings.file.clone(),
            requests,
            is_pinned: module.is_for_library() && !module.is_device() && !settings.is_rust,
            targets: Targets::find(module).keys().cloned().collect::<BTreeSet<_>>().into_iter().collect(),
            ..Summary::default()
        };
        Snapshot {
            summary,
            bitcode,
            annotated_symbols: annotated_symbols(module, &Annotations::read(module, &settings.file)),
        }
    }

    pub fn id(&self) -> &str {
        &self.summary.id
    }

    pub fn embed(self, module: Module, served: &Served) {
        let has_requests =
            !served.pending.is_empty() || !served.open_calls.is_empty() || !served.presumed.is_empty();
        let about = self.annotated_symbols.iter().map(|symbol| format!("{ANNOTATES}{symbol}"));
        for marker in about.chain(has_requests.then(|| HAS_REQUESTS.into())) {
            module.add_constant(&marker, module.int(8).zero()).hide(Linkage::LLVMWeakAnyLinkage);
        }
        module.embed(&self.frame(served, None), SECTION);
    }

    pub fn frame(self, served: &Served, architecture: Option<String>) -> Vec<u8> {
        let (pending, open_calls) = (served.pending.clone(), Vec::from_iter(served.open_calls.clone()));
        let payload = payload::pack(&self.bitcode).expect("there is memory to compress in");
        Frame {
            summary: Summary {
                pending,
                open_calls,
                presumed: served.presumed.clone(),
                architecture,
                ..self.summary
            },
            payload: &payload,
        }
        .to_bytes()
    }
}

/// The symbols of which this module knows something that other files' derivatives must know too.
pub fn annotated_symbols(module: Module, annotations: &Annotations) -> BTreeSet<String> {
    let defined = module.functions().filter(|function| {
        !function.is_declaration() && function.linkage() != Linkage::LLVMAvailableExternallyLinkage
    });
    let look_alikes = defined.filter(|function| is_mistaken_for_library(&function.name()));
    let subjects = annotations.subjects().chain(look_alikes).filter(|global| !global.is_private());
    subjects.map(|global| global.name().into_owned()).collect()
}
