//! CMake, with projects that were written for clang and Enzyme.

use crate::common::{CLANG, Outcome};
use crate::{LOSS, MAIN, Project};

fn with_lists(text: &str) -> Project {
    Project::with(&[("CMakeLists.txt", &format!("cmake_minimum_required(VERSION 3.16)\n{text}"))])
}

#[test]
fn makefiles_find_the_package_and_list_the_commands() {
    let project = with_lists(
        r#"project(fit C)
        find_package(Enzyme 0.0.100 REQUIRED CONFIG)
        find_package(Enzyme)
        message("LLVM is ${Enzyme_LLVM_VERSION_MAJOR}")
        add_library(loss STATIC loss.c)
        target_compile_options(loss PRIVATE -fpass-plugin=$<TARGET_FILE:ClangEnzyme-19>)
        add_executable(fit main.c)
        target_link_libraries(fit PRIVATE loss ClangEnzymeFlags LLDEnzymeNoStrictAliasingFlags)"#,
    );
    let configured = project.run(&["cmake", "-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]);
    configured.says("The C compiler identification is Clang 22.").says("LLVM is 22");
    project.run(&["cmake", "--build", "build"]);
    assert_eq!(project.output_of("build/fit"), "12");
    let commands = project.0.text("build/compile_commands.json");
    assert!(commands.contains("/enzyme-cc ") && commands.contains("loss.c"), "{commands}");
}

#[test]
fn ninja_builds_cxx_with_link_time_optimisation_and_rebuilds_after_an_edit_of_the_settings() {
    let project = with_lists(
        "project(fit C CXX)
        find_package(Enzyme REQUIRED)
        include(CheckIPOSupported)
        check_ipo_supported(LANGUAGES CXX)
        set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
        add_library(loss STATIC loss.cpp)
        add_executable(fit main.cpp)
        target_link_libraries(fit PRIVATE loss LLDEnzymeFlags)",
    );
    for (name, text) in [("main.cpp", MAIN), ("loss.cpp", LOSS), ("enzyme.toml", "")] {
        project.0.write(name, text);
    }
    let configured = project.run(&["cmake", "-B", "build", "-GNinja", "-DCMAKE_BUILD_TYPE=Release"]);
    configured.says("The CXX compiler identification is Clang 22.");
    project.run(&["ninja", "-C", "build", "-v"]).says("-flto=thin");
    assert_eq!(project.output_of("build/fit"), "12");
    project.edit("enzyme.toml", "flags = ['-DPOWER=4']");
    project.run(&["ninja", "-C", "build"]);
    assert_eq!(project.output_of("build/fit"), "32");
}

#[test]
fn the_package_can_be_named_and_declines_other_compilers() {
    let project = with_lists("find_package(Enzyme REQUIRED)\nproject(fit NONE)");
    let folder = project.run(&["enzyme-cc", "--enzyme-print-cmake-dir"]).stdout;
    let named = format!("-DEnzyme_DIR={}", folder.trim_end());
    project.run(&["cmake", "-B", "ours", &named]);
    let other =
        Outcome::of(project.command(&["cmake", "-B", "other", &named]).env("CC", CLANG).env("CXX", CLANG));
    assert!(!other.says("for CC=enzyme-cc").status.success());
}
