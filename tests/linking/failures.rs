//! What a user is told when a derivative cannot be made at link.

use crate::common::LEVELS;
use crate::*;

#[test]
fn a_missing_body_is_blamed_on_its_call() {
    for level in LEVELS {
        let scratch = compiled(&[], &[level]);
        scratch.run("cc", &words("-c g.c -o foreign.o")).succeeds();
        for (inputs, why, remedy) in [
            (
                "main.o f.o",
                "nothing in this link defines it",
                "add the object or the library that defines it",
            ),
            ("main.o f.o foreign.o", "foreign.o holds no bitcode", "compile its source with enzyme-cc"),
        ] {
            let refused = scratch
                .cc(&words(inputs))
                .refuses()
                .says("f.c:2:33: error: cannot differentiate `g`")
                .says(why);
            refused.says("main.c:4:").says(remedy).says("__enzyme_inactivefn");
            assert!(!scratch.path("a.out").exists());
        }
    }
}

#[test]
fn a_plain_linker_names_the_remedy() {
    let scratch = compiled(&[], &["-fPIC"]);
    for kind in ["-pie", "-shared"] {
        let failed = scratch.run("cc", &[kind, "main.o", "f.o", "g.o"]).says("link_with_enzyme_cc");
        assert!(!failed.status.success());
    }
}

#[test]
fn bitcode_that_cannot_be_read_is_named() {
    let scratch = compiled(&[], &[]);
    scratch.run("objcopy", &words("--dump-section .enzyme.bc=frame g.o")).succeeds();
    let frame = scratch.bytes("frame");
    let changed = |at: usize| {
        let mut frame = frame.clone();
        frame[at] ^= 3;
        frame
    };
    // The payload's length is at 20, after the summary's.
    let summary_end = 28 + usize::from(u16::from_le_bytes([frame[12], frame[13]]));
    let with = |length: usize, payload: &[u8]| {
        [&frame[..20], &length.to_le_bytes(), &frame[28..summary_end], payload].concat()
    };
    // Zstandard's blocks of one repeated byte unpack to 16 GiB, whatever size its header states.
    let bomb = |size: &[u8]| {
        let payload = [b"\x28\xb5\x2f\xfd", size, &[2, 0, 16, 0].repeat(1 << 17), &[1, 0, 0]].concat();
        with(payload.len(), &payload)
    };
    for (section, complaint) in [
        (with(usize::MAX, &[]), "is truncated"),
        (bomb(&[0xc0, 0x58, 0, 0, 0, 0, 4, 0, 0, 0]), "claims to be 17179869184 bytes long"),
        (bomb(&[0xc0, 0x58, 0, 0, 4, 0, 0, 0, 0, 0]), "is damaged"),
        (bomb(&[0, 0x58]), "is damaged"),
        (frame[..frame.len() - 9].to_vec(), "is truncated"),
        (changed(8), "has format 2, and this enzyme-cc reads format 1"),
        (changed(frame.len() - 20), "is damaged"),
    ] {
        std::fs::write(scratch.path("changed"), section).expect("the file can be written");
        scratch.run("objcopy", &words("--update-section .enzyme.bc=changed g.o bad.o")).succeeds();
        scratch.cc(&words("main.o f.o bad.o")).refuses().says(&format!("the bitcode in bad.o {complaint}"));
    }
}

#[test]
fn the_linker_reports_its_own_problems() {
    let scratch = compiled(&[("extra.c", "int lacking(void);\nint extra(void) { return lacking(); }")], &[]);
    for (inputs, complaint) in [("extra.o", "lacking"), ("-lnowhere", "nowhere")] {
        let failed =
            scratch.cc(&["main.o", "f.o", "g.o", inputs]).says(complaint).says("linker command failed");
        assert_eq!(failed.status.code(), Some(1));
    }
}
