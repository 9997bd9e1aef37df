//! Gives the library a name for this build, so that its cache never serves another's results.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    // A packaged crate need not have a lock file.
    for path in
        ["src", "Cargo.toml", "Cargo.lock"].map(Path::new).into_iter().filter(|it| it.exists())
    {
        println!("cargo::rerun-if-changed={}", path.display());
        hash_tree(path, &mut hasher)?;
    }
    println!("cargo::rustc-env=OSSEIN_BUILD={:016x}", hasher.finish());
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if path.is_file() {
        fs::read(path)?.hash(hasher);
    } else if path.is_dir() {
        let mut entries =
            fs::read_dir(path)?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| hash_tree(entry, hasher))?;
    }
    Ok(())
}
