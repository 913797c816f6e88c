//! From a user's file to SQL text, with a map back: variables, shell scripts and templates.

pub(crate) mod dbt;
mod file;
mod jinja;
mod mapped;
mod script;
mod shell;
mod variables;

pub use file::{File, Place, Position};
pub(crate) use jinja::every_branch;
pub(crate) use mapped::{Mapped, Provenance};
pub(crate) use script::{Script, Span};
pub(crate) use variables::Variables;

use crate::engine::Engine;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The most text that one file may hold, or expand to.
pub(crate) const MAX_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FileKind {
    Sql,
    Shell,
    Json,
}

impl FileKind {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        match crate::value::name(path.extension()?.to_str()?).as_str() {
            "sql" | "hql" | "osql" | "ms" | "ddl" | "cql" => Some(Self::Sql),
            "sh" | "bash" => Some(Self::Shell),
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

/// The project's other files, for templates. Nothing outside the project is given out.
pub(crate) trait Files: Send + Sync {
    fn read(&self, path: &Path) -> Option<Arc<File>>;
    /// Every file below a folder, in order, whether or not git ignores it.
    fn list(&self, folder: &Path) -> Vec<PathBuf>;
}

/// What decides how one file is read.
pub(crate) struct Context<'a> {
    pub engine: &'static Engine,
    pub variables: &'a Variables,
    pub dbt: Option<&'a Arc<dbt::Project>>,
    pub files: &'a Arc<dyn Files>,
}

/// Why a file gave no SQL.
#[derive(Debug)]
pub(crate) struct Failure {
    pub range: Range<usize>,
    pub reason: String,
}

impl Failure {
    fn too_large(range: Range<usize>) -> Self {
        Self { range, reason: format!("it expands to more than {} MB", MAX_BYTES >> 20) }
    }
}

/// The SQL in a file: one script, or one for each command of a shell script.
pub(crate) fn scripts(file: &Arc<File>, context: &Context) -> Result<Vec<Script>, Failure> {
    let script = |mapped: Option<Mapped>, engine| {
        let text = mapped.as_ref().map_or(&file.text, |mapped| &mapped.text);
        let changes = variables::substitutions(text, context.variables, engine)?;
        let mapped = match mapped {
            _ if changes.is_empty() => mapped,
            _ => Some(mapped.unwrap_or_else(|| Mapped::whole(&file.text)).replace(changes)),
        };
        Ok(Script::new(file, mapped, engine))
    };
    if FileKind::of(&file.path) == Some(FileKind::Shell) {
        let commands = shell::commands(&file.text)?.into_iter();
        return commands.map(|(sql, engine)| script(Some(sql), engine)).collect();
    }
    if let Some(project) = context.dbt.filter(|project| project.owns(&file.path)) {
        let Some((sql, model)) = project.render(file, context)? else { return Ok(Vec::new()) };
        let mut script = script(Some(sql), context.engine)?;
        script.model = Some(Arc::new(model));
        return Ok(vec![script]);
    }
    Ok(vec![script(jinja::render_file(file, context)?, context.engine)?])
}
