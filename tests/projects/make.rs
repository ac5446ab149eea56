//! make, alone and under autotools.

use crate::Project;

#[test]
fn make_builds_through_an_archive_and_rebuilds_after_an_edit_of_the_settings() {
    let makefile = "CFLAGS = -O2 -MMD -MP
fit: main.o libloss.a
\t$(CC) main.o -L. -lloss -o $@
libloss.a: loss.o
\t$(AR) rcs $@ $^
-include main.d loss.d
";
    let project = Project::with(&[("Makefile", makefile), ("enzyme.toml", "")]);
    project.run(&["make", "-j4"]);
    assert_eq!(project.output_of("./fit"), "12");
    project.run(&["make", "--question"]);
    project.edit("enzyme.toml", "[[override]]\npaths = ['loss.c']\nflags = ['-DPOWER=4']");
    project.run(&["make", "-j4"]);
    assert_eq!(project.output_of("./fit"), "32");
}

#[test]
fn autotools_build_through_a_libtool_library() {
    let configure = "AC_INIT([fit], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
LT_INIT([disable-shared])
AC_CHECK_FUNC([qsort], [], [AC_MSG_ERROR([a probe failed])])
AC_CHECK_FUNC([no_such_function], [AC_MSG_ERROR([a probe passed])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
";
    let automake = "noinst_LTLIBRARIES = libloss.la
libloss_la_SOURCES = loss.c
bin_PROGRAMS = fit
fit_SOURCES = main.c
fit_LDADD = libloss.la
";
    let project =
        Project::with(&[("configure.ac", configure), ("Makefile.am", automake), ("enzyme.toml", "")]);
    project.run(&["autoreconf", "--install"]);
    project.run(&["./configure"]).says("dependency style of enzyme-cc... gcc3");
    project.run(&["make"]);
    assert_eq!(project.output_of("./fit"), "12");
}
