//! Prepares the saved case of a link for going on, when the user's tree may have changed or gone.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::link::compile_and_note_unresolved;
use crate::case::{Definitions, FileId, SourceBuild, SourceProgress, TestCase, missing_name};
use crate::context::{Context, Stopped};
use crate::diagnose::own_sources;
use crate::lang::{Token, print};
use crate::oracle::Verdict;
use crate::process::Cancel;
use crate::session::{Session, check_interrupt};
use crate::text;

/// Starts the name of a resumed run's copy of a source. The lines of such a copy are not the user's.
pub const COPY_STEM: &str = "offrepro-saved-";

/// Checks that the link still fails. The copies of sources that have changed are written to `folder`.
pub fn link(mut case: TestCase, folder: &Path, context: &Context) -> Result<TestCase, Stopped> {
    context.session.enter("sources");
    for id in case.source_ids() {
        if case.source(id).progress == SourceProgress::Gathered {
            copy_if_changed(&mut case, id, folder, context.session)?;
        }
        // Version 1 of the checkpoint did not store the definitions.
        if let Some(name) = missing_name(&context.diagnosis.failure) {
            let language = case.source(id).unit.language;
            case.source_mut(id).definitions = Definitions::find(name, &case.text(id), language);
        }
    }
    let compiled = compile_and_note_unresolved(&mut case, context);
    check_interrupt()?;
    compiled?;
    match context.oracles.test(&case, &Cancel::default()) {
        Verdict::SameFailure(_) => Ok(case),
        Verdict::Inconclusive(trouble) => Err(anyhow!("cannot test the saved result: {trouble}").into()),
        Verdict::Rejected(_) | Verdict::Lost => {
            Err(Stopped::not_reproduced("the link does not fail in the same way"))
        }
    }
}

/// A source that has not been reduced yet will be preprocessed from disk, so it must be there as it was.
fn copy_if_changed(case: &mut TestCase, id: FileId, folder: &Path, session: &Session) -> Result<()> {
    let unit = Arc::clone(&case.source(id).unit);
    let Some(compile) = case.compile_mut(id) else { return Ok(()) };
    let SourceBuild { command, source } = &*compile.origin;
    let spelled = |tokens: &[Token]| print(tokens, source.dialect.spelling()).text;
    let saved = spelled(&unit.tokens);
    if own_sources::gather(&compile.origin, &[], session).is_ok_and(|now| spelled(&now.tokens) == saved) {
        return Ok(());
    }
    let name = format!("{COPY_STEM}{}.{}", id.0, source.own_suffix());
    std::fs::write(folder.join(text::to_path(&name)), text::encode(&saved))?;
    let mut copy = SourceBuild {
        command: command.with_source(source, &name).without_forced_includes(),
        source: source.clone(),
    };
    copy.command.directory = folder.to_owned();
    copy.source.name = name;
    compile.origin = Arc::new(copy);
    Ok(())
}
