//! Holds the imports in `src/` to the layers of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// From the top down. A module may import only those of the layers below its own.
const LAYERS: &[&[&str]] = &[
    &["main", "lib"],
    &["cli", "internals"],
    &["bench"],
    &["external"],
    &["dataset"],
    &["formats", "pipeline"],
    &["storage"],
    &["ops"],
    &["context"],
    &["builtin"],
    &["camelot", "admiral", "custom"],
    &["puzzle"],
    &["runtime"],
    &["platform", "report"],
];

type Module = Vec<String>;

/// The paths that a use tree stands for: `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn expand(tree: &str) -> Vec<Module> {
    let (mut paths, mut path, mut group_starts) = (Vec::new(), Module::new(), Vec::new());
    for piece in tree.split_inclusive([':', '{', '}', ',', ';', '(', ')', '<', '>', '.', '[', ']'])
    {
        let (word, mark) =
            piece.split_at(piece.len() - piece.chars().last().map_or(0, char::len_utf8));
        path.extend(word.split_whitespace().next().map(String::from));
        match mark {
            ":" => {}
            "{" if word.trim().is_empty() => group_starts.push(path.len()),
            _ => {
                paths.push(path.clone());
                if mark == "}" {
                    group_starts.pop();
                }
                let Some(&start) = group_starts.last() else { break };
                path.truncate(start);
            }
        }
    }
    paths
}

/// Each module, with every path in its code that starts with `crate` or `super`. Tests do not count.
fn imports(source: &Path) -> BTreeSet<(Module, Module)> {
    let root = std::fs::read_to_string(source.join("lib.rs")).unwrap();
    let exports: Vec<_> = root.split("pub use ").skip(1).flat_map(expand).collect();
    let mut imports = BTreeSet::new();
    for file in walkdir::WalkDir::new(source).into_iter().map(|entry| entry.unwrap().into_path()) {
        let relative = file.strip_prefix(source).unwrap().with_extension("");
        let module: Module = relative
            .iter()
            .map(|name| name.to_str().unwrap().into())
            .filter(|name| name != "mod")
            .collect();
        if file.is_dir() || module.iter().any(|name| name == "tests") {
            continue;
        }
        let text = std::fs::read_to_string(&file).unwrap();
        let lines = text.lines().take_while(|line| !["mod tests {", "#[test]"].contains(line));
        let code: String = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
        for (start, _) in code.match_indices("crate::").chain(code.match_indices("super::")) {
            for path in expand(&code[start..]).into_iter().filter(|_| !code[..start].ends_with(':'))
            {
                let ups = path.iter().take_while(|name| *name == "super").count();
                let target = match ups {
                    0 => exports
                        .iter()
                        .find(|export| export.last() == path.get(1))
                        .map_or(&path[1..], Vec::as_slice)
                        .into(),
                    _ => [&module[..module.len().saturating_sub(ups)], &path[ups..]].concat(),
                };
                imports.insert((module.clone(), target));
            }
        }
    }
    imports
}

#[test]
fn no_import_runs_against_the_layers_or_in_a_circle_between_folders() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let layer = |module: &Module| {
        let found = LAYERS.iter().position(|layer| layer.contains(&&module[0][..]));
        found.unwrap_or_else(|| panic!("{module:?} is in no layer"))
    };
    let imports = imports(&source);
    assert!(imports.len() > 1000, "only {} imports were found", imports.len());

    let mut faults = Vec::new();
    let mut uses = BTreeMap::<Module, BTreeSet<Module>>::new();
    for (from, to) in imports.iter().filter(|(_, to)| !to.is_empty()) {
        if from[0] != to[0] && layer(from) >= layer(to) {
            faults.push(format!("{} imports {}", from.join("::"), to.join("::")));
        }
        // Where the two paths part, each may be in a folder of its own.
        let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
        let folder = |path: &Module| {
            path.get(..=shared)
                .filter(|folder| source.join(folder.join("/")).is_dir())
                .map(Module::from)
        };
        if let Some((from, to)) = folder(from).zip(folder(to)) {
            uses.entry(from).or_default().insert(to);
        }
    }
    // A folder that uses no remaining folder is on no circle.
    while let Some(free) =
        uses.iter().find(|(_, used)| used.iter().all(|used| !uses.contains_key(used)))
    {
        uses.remove(&free.0.clone());
    }
    faults.extend(uses.keys().map(|folder| format!("{} leads into a circle", folder.join("/"))));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
