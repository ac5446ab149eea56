fn main() {
    println!("cargo::rerun-if-changed=src/drag.c");
    cc::Build::new().file("src/drag.c").compile("drag");
}
