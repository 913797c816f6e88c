//! The macros of a project and its installed packages, each compiled when first called.

use super::{DbtProject, PROJECT_FILE, jinja, plain, yaml};
use crate::source::{Mapped, Place};
use minijinja::Environment;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, LazyLock};

/// Comments are matched too, so that a macro inside one is passed over.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let open = r"\{%[-+]?\s*macro\s+((?-u:\w)+)";
    Regex::new(&format!(r"(?s)\{{#.*?#\}}|{open}.*?\{{%[-+]?\s*endmacro\s*[-+]?%\}}"))
        .expect("valid")
});

pub(super) struct Macros {
    /// Loads each macro as a template of its own, named `package.macro`.
    pub environment: Environment<'static>,
    texts: Arc<FxHashMap<String, Place>>,
    /// The project first, then what is installed.
    pub packages: Vec<String>,
    /// Packages that the project asks for and that a fresh checkout lacks.
    declared: FxHashSet<String>,
}

impl Macros {
    pub(super) fn load(project: &DbtProject) -> Self {
        let files = &project.files;
        let mut owners = vec![(project.name.clone(), project.folders("macro-paths", "macros"))];
        for folder in project.folders("packages-install-path", "dbt_packages") {
            let manifests = files.list(&folder).into_iter().filter(|path| {
                path.ends_with(PROJECT_FILE) && path.ancestors().nth(2) == Some(&folder)
            });
            let roots = manifests.map(|manifest| manifest.with_file_name(""));
            for package in roots.filter_map(|root| DbtProject::open(&root, files.clone()).ok()) {
                owners.push((package.name.clone(), package.folders("macro-paths", "macros")));
            }
        }
        let mut texts = FxHashMap::default();
        for (package, folders) in &owners {
            let paths = folders.iter().flat_map(|folder| files.list(folder));
            let paths = paths.filter(|path| path.extension().is_some_and(|e| e == "sql"));
            for file in paths.filter_map(|path| files.read(&path)) {
                for found in DEFINITION.captures_iter(&file.text) {
                    let key = found.get(1).map(|name| format!("{package}.{}", name.as_str()));
                    texts
                        .extend(key.map(|key| (key, Place::new(&file, found.get_match().range()))));
                }
            }
        }
        let texts = Arc::new(texts);
        let mut environment = jinja::environment();
        let loaded = texts.clone();
        environment.set_loader(move |name| {
            Ok(loaded.get(name).map(|own| jinja::prepare(&Mapped::whole(own.text())).text))
        });
        let packages = owners.into_iter().map(|(package, _)| package).collect();
        Self { environment, texts, packages, declared: declared_packages(project) }
    }

    /// The template of a macro, looked for in one package or in all.
    pub(super) fn find(&self, package: Option<&str>, name: &str) -> Option<String> {
        let packages = self.packages.iter().filter(|own| package.is_none_or(|p| p == *own));
        packages.map(|own| format!("{own}.{name}")).find(|key| self.texts.contains_key(key))
    }

    /// A macro's bare name, and its definition.
    pub(super) fn place(&self, template: &str) -> Option<(String, Place)> {
        Some((template.rsplit('.').next()?.to_owned(), self.texts.get(template)?.clone()))
    }

    pub(super) fn is_missing(&self, package: &str) -> bool {
        self.declared.contains(package) || package.starts_with("dbt_") && package != "dbt_version"
    }
}

fn declared_packages(project: &DbtProject) -> FxHashSet<String> {
    let lists = ["packages.yml", "dependencies.yml"].map(|name| project.root.join(name));
    let lists: Vec<_> =
        lists.iter().filter_map(|path| yaml(&*project.files.read(path)?).ok()).collect();
    let entries = lists.iter().flat_map(|list| super::items(&list["packages"]));
    let addresses = entries.filter_map(|entry| plain(&entry["package"]).or(plain(&entry["git"])));
    let names = addresses.filter_map(|address| address.trim_end_matches(".git").rsplit('/').next());
    names.map(|name| name.replace('-', "_")).collect()
}
