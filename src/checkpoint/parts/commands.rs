//! The stored shapes of the user's commands, and of the recipes that are made from them.

use serde::{Deserialize, Serialize};

use super::values::{Dialect, Path, Purpose, Spelling, Unreadable, all};
use crate::{driver, intake};

/// The name under which a test script is stored in the place of a driver.
pub const SCRIPT_DRIVER: &str = "script";

fn driver_named(name: &str) -> Result<&'static dyn driver::Driver, Unreadable> {
    driver::named(name).ok_or_else(|| Unreadable(format!("unknown driver '{name}'")))
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    name: String,
    dialect: Dialect,
}

impl From<&driver::Source> for Source {
    fn from(source: &driver::Source) -> Self {
        Self { name: source.name.clone(), dialect: source.dialect.into() }
    }
}

impl From<Source> for driver::Source {
    fn from(source: Source) -> Self {
        Self { name: source.name, dialect: source.dialect.into() }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Command {
    pub driver: String,
    pub program: Path,
    pub directory: Path,
    pub environment: Vec<(String, Option<String>)>,
    pub flags: Vec<Flag>,
}

impl From<&driver::Command> for Command {
    fn from(command: &driver::Command) -> Self {
        Self {
            driver: command.driver.name().to_owned(),
            program: Path(command.program.clone()),
            directory: Path(command.directory.clone()),
            environment: command.environment.clone(),
            flags: all(&command.flags),
        }
    }
}

impl TryFrom<Command> for driver::Command {
    type Error = Unreadable;

    fn try_from(command: Command) -> Result<Self, Unreadable> {
        Ok(Self {
            driver: driver_named(&command.driver)?,
            program: command.program.0,
            directory: command.directory.0,
            environment: command.environment,
            flags: all(command.flags),
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Flag {
    name: String,
    value: Option<String>,
    purpose: Purpose,
    words: Vec<String>,
}

impl From<&driver::Flag> for Flag {
    fn from(flag: &driver::Flag) -> Self {
        let driver::Flag { name, value, purpose, words } = flag.clone();
        Self { name, value, purpose: purpose.into(), words }
    }
}

impl From<Flag> for driver::Flag {
    fn from(flag: Flag) -> Self {
        Self { name: flag.name, value: flag.value, purpose: flag.purpose.into(), words: flag.words }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Recipe {
    pub driver: String,
    pub program: Path,
    toolkit: Option<Toolkit>,
    failing_tool: String,
    options: Vec<Vec<String>>,
    phase: Vec<String>,
    output: Option<String>,
    raw: FileForm,
    pub plain: FileForm,
    is_lenient: bool,
    #[serde(default)]
    skips_device_code: bool,
    local_variables: Vec<(String, Option<String>)>,
    host_folder: Option<Path>,
    source_options: Vec<Vec<String>>,
    source_form: FileForm,
}

#[derive(Serialize, Deserialize)]
struct Toolkit {
    home: Path,
}

impl From<&driver::Recipe> for Recipe {
    fn from(recipe: &driver::Recipe) -> Self {
        let recipe = recipe.clone();
        Self {
            driver: recipe.driver.name().to_owned(),
            program: Path(recipe.program),
            toolkit: recipe.toolkit.map(|toolkit| Toolkit { home: Path(toolkit.home) }),
            failing_tool: recipe.failing_tool,
            options: recipe.options,
            phase: recipe.phase,
            output: recipe.output,
            raw: recipe.raw.into(),
            plain: recipe.plain.into(),
            is_lenient: recipe.is_lenient,
            skips_device_code: recipe.skips_device_code,
            local_variables: recipe.local_variables,
            host_folder: recipe.host_folder.map(Path),
            source_options: recipe.source_options,
            source_form: recipe.source_form.into(),
        }
    }
}

impl TryFrom<Recipe> for driver::Recipe {
    type Error = Unreadable;

    fn try_from(recipe: Recipe) -> Result<Self, Unreadable> {
        Ok(Self {
            driver: driver_named(&recipe.driver)?,
            program: recipe.program.0,
            toolkit: recipe.toolkit.map(|toolkit| driver::Toolkit { home: toolkit.home.0 }),
            failing_tool: recipe.failing_tool,
            options: recipe.options,
            phase: recipe.phase,
            output: recipe.output,
            raw: recipe.raw.into(),
            plain: recipe.plain.into(),
            is_lenient: recipe.is_lenient,
            skips_device_code: recipe.skips_device_code,
            local_variables: recipe.local_variables,
            host_folder: recipe.host_folder.map(|folder| folder.0),
            source_options: recipe.source_options,
            source_form: recipe.source_form.into(),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct FileForm {
    suffix: String,
    spelling: Spelling,
    options: Vec<String>,
}

impl From<driver::FileForm> for FileForm {
    fn from(form: driver::FileForm) -> Self {
        Self { suffix: form.suffix, spelling: form.spelling.into(), options: form.options }
    }
}

impl From<FileForm> for driver::FileForm {
    fn from(form: FileForm) -> Self {
        Self { suffix: form.suffix, spelling: form.spelling.into(), options: form.options }
    }
}

#[derive(Serialize, Deserialize)]
pub enum CommandSource {
    CommandLine,
    Database(Path),
    Log(Path),
    Watched,
    Guess,
}

impl From<&intake::CommandSource> for CommandSource {
    fn from(source: &intake::CommandSource) -> Self {
        match source {
            intake::CommandSource::CommandLine => Self::CommandLine,
            intake::CommandSource::Database(path) => Self::Database(Path(path.clone())),
            intake::CommandSource::Log(path) => Self::Log(Path(path.clone())),
            intake::CommandSource::Watched => Self::Watched,
            intake::CommandSource::Guess => Self::Guess,
        }
    }
}

impl From<CommandSource> for intake::CommandSource {
    fn from(source: CommandSource) -> Self {
        match source {
            CommandSource::CommandLine => Self::CommandLine,
            CommandSource::Database(path) => Self::Database(path.0),
            CommandSource::Log(path) => Self::Log(path.0),
            CommandSource::Watched => Self::Watched,
            CommandSource::Guess => Self::Guess,
        }
    }
}
