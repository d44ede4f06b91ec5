//! Holds the imports in `src/` to the layers of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// From the top down. Each may import only those after it.
const LAYERS: &str = "main lib cli internals bench run contest corpus formats storage ops context \
                      puzzles runtime report platform";

/// Each module, with the modules that its code names by a path from `crate` or `super`.
fn imports(source: &Path) -> BTreeSet<(PathBuf, PathBuf)> {
    let exists = |module: &Path| {
        source.join(module).is_dir() || source.join(module).with_extension("rs").is_file()
    };
    let mut imports = BTreeSet::new();
    for file in walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().into_path()) {
        let path = file.strip_prefix(source).unwrap().with_extension("");
        let module: PathBuf = path.iter().filter(|&name| name != "mod").collect();
        if file.is_dir() || module.iter().any(|name| name == "tests" || name == "properties") {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.lines().take_while(|line| !["mod tests {", "#[test]"].contains(line));
        let words = code
            .filter(|line| !line.trim_start().starts_with("//"))
            .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_:".contains(c)));
        for word in words.filter(|word| word.starts_with("crate::") || word.starts_with("super::"))
        {
            let mut target = module.clone();
            for name in word.split("::") {
                match name {
                    "crate" => target.clear(),
                    "super" => _ = target.pop(),
                    _ if !name.is_empty() && exists(&target.join(name)) => target.push(name),
                    _ => break,
                }
            }
            imports.insert((module.clone(), target));
        }
    }
    imports
}

#[test]
fn no_import_runs_against_the_layers_or_in_a_circle() {
    let imports = imports(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"));
    assert!(imports.len() > 500, "only {} imports were found", imports.len());
    // The crate's root exports from every layer, so only the programs above `run` may use it.
    let layer = |module: &Path| {
        let top = module.iter().next().unwrap_or("bench".as_ref());
        LAYERS.split(' ').position(|name| name == top).expect("a layer for each folder")
    };
    let upward: Vec<_> = imports.iter().filter(|(from, to)| layer(from) > layer(to)).collect();
    assert!(upward.is_empty(), "{upward:#?}");

    // Where two paths part, one file or folder uses its sibling.
    let mut uses = BTreeMap::<PathBuf, BTreeSet<PathBuf>>::new();
    // The types that all formats share have a place for Parquet's own state, and so name its types.
    for (from, to) in imports.iter().filter(|(_, to)| to != Path::new("formats/parquet")) {
        if let Some(shared) = from.iter().zip(to).position(|(one, other)| one != other) {
            let [from, to] = [from, to].map(|path| path.iter().take(shared + 1).collect());
            uses.entry(from).or_default().insert(to);
        }
    }
    // What uses nothing that remains is on no circle.
    let is_free =
        |used: &BTreeSet<_>, uses: &BTreeMap<_, _>| !used.iter().any(|to| uses.contains_key(to));
    while let Some(free) = uses.keys().find(|&module| is_free(&uses[module], &uses)).cloned() {
        uses.remove(&free);
    }
    assert!(uses.is_empty(), "these lead into a circle: {uses:#?}");
}
