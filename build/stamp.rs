//! Stamps the build, so that a cache is only ever read by the code that wrote it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_file() {
        fs::read(path)?.hash(hasher);
        return Ok(());
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    entries.iter().try_for_each(|path| hash_tree(path, hasher))
}

pub fn emit() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    hash_tree(Path::new("src/engine"), &mut hasher)?;
    println!("cargo::rerun-if-changed=src/engine");
    println!("cargo::rustc-env=ENGINE_STAMP={:016x}", hasher.finish());
    Ok(())
}
