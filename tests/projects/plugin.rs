//! The plugin without the driver, in the pipeline that Enzyme's users know.

use crate::Project;
use crate::common::CLANG;

#[test]
fn opt_and_clang_serve_a_request_in_linked_bitcode() {
    let project = Project::with(&[]);
    let plugin = project.run(&["enzyme-cc", "--enzyme-print-plugin"]).stdout;
    project.run(&[CLANG, "-O1", "-c", "-emit-llvm", "main.c", "loss.c"]);
    project.run(&["llvm-link-22", "main.bc", "loss.bc", "-o", "whole.bc"]);

    project.run(&[
        "opt-22",
        "-load-pass-plugin",
        plugin.trim_end(),
        "-passes=enzyme",
        "whole.bc",
        "-o",
        "served.bc",
    ]);
    project.run(&[CLANG, "served.bc", "-o", "by-opt"]);
    assert_eq!(project.output_of("./by-opt"), "12");

    project.run(&[CLANG, &format!("-fpass-plugin={}", plugin.trim_end()), "whole.bc", "-o", "by-clang"]);
    assert_eq!(project.output_of("./by-clang"), "12");
}
