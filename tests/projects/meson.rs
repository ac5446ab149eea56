//! Meson.

use crate::Project;

#[test]
fn meson_builds_through_a_thin_archive_and_rebuilds_after_an_edit_of_the_settings() {
    let build = "project('fit', 'c', 'cpp')
assert(meson.get_compiler('c').get_id() == 'clang')
assert(meson.get_compiler('cpp').version().startswith('22.'))
executable('fit', 'main.c', link_with: static_library('loss', 'loss.c'))
";
    let project = Project::with(&[("meson.build", build), ("enzyme.toml", "")]);
    project.run(&["meson", "setup", "build"]);
    project.run(&["ninja", "-C", "build"]);
    assert_eq!(project.output_of("build/fit"), "12");
    project.edit("enzyme.toml", "flags = ['-DPOWER=4']");
    project.run(&["ninja", "-C", "build"]);
    assert_eq!(project.output_of("build/fit"), "32");
}
