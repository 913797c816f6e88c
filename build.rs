fn main() {
    // The folder is embedded whole, so a new file in it must trigger a rebuild.
    println!("cargo::rerun-if-changed=rules");
}
