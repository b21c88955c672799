//! The steps of a link's reduction, in order.

use anyhow::Result;

use super::avoiding::{self, WholeLink};
use super::inputs::{self, Item};
use super::project::Project;
use super::rounds::Rounds;
use super::saved::SavedProject;
use crate::bundle::{Bundle, Completion};
use crate::intake::Provenance;
use crate::pipeline::diagnose::Diagnosis;
use crate::pipeline::outcome::Original;
use crate::pipeline::reducer::Reducer;
use crate::problem::Problem;
use crate::process::interruption;

pub fn reduce(original: &Original, reducer: &Reducer) -> Result<Bundle> {
    let (diagnosis, session, folder) =
        (original.diagnosis, reducer.session, reducer.session.scratch.folder()?);
    session.enter("link inputs");
    let (mut provenance, pinned) = (diagnosis.provenance.clone(), diagnosis.pinned());
    let all = inputs::items(diagnosis, &mut provenance, folder.path(), reducer)?;
    let mut items = all.clone();
    if !reducer.settings.only_preprocess {
        let before = session.ledger.queries();
        items = inputs::fewest(items, &provenance, diagnosis, &pinned, reducer);
        let tries = session.ledger.queries() - before;
        session.progress.note(&format!(
            "the link needs {} of its {} inputs ({tries} tries)",
            items.len(),
            all.len()
        ));
    }
    session.enter("sources");
    let Some(project) = Project::of(&items, &provenance, diagnosis, &pinned, reducer)? else {
        let next =
            "rebuild the project and check that it still fails: an object may be older than its source";
        return Err(Problem::not_shown(
            "the failure does not show when the link's inputs are built from their sources",
            next,
        )
        .into());
    };
    finish(project, Some((&all, &provenance)), original, reducer)
}

pub fn resume(saved: SavedProject, original: &Original, reducer: &Reducer) -> Result<Bundle> {
    reducer.session.enter("sources");
    let folder = reducer.session.scratch.folder()?;
    let project = saved.restored(original.diagnosis, folder.path(), reducer)?;
    reducer.packager.note_saved(project.size());
    finish(project, None, original, reducer)
}

/// `inputs` are those of the user's link, if this run has taken that apart.
fn finish(
    start: Project,
    inputs: Option<(&[Item], &Provenance)>,
    original: &Original,
    reducer: &Reducer,
) -> Result<Bundle> {
    let mut rounds = Rounds { project: start.clone(), diagnosis: original.diagnosis, reducer };
    let completion = match reducer.settings.only_preprocess {
        true => Completion::Preprocessed,
        false => rounds.run().map(|()| reducer.completion())?,
    };
    reducer.session.enter("package");
    for (mut project, completion) in [(rounds.project, completion), (start, Completion::Partial)] {
        let kept = reducer.settings.anonymizes.then(|| project.anonymize(reducer)).transpose()?;
        let mut bundle = project.bundle(reducer.packager, completion);
        reducer.packager.prove(&mut bundle, &project.recipes(), kept)?;
        if bundle.manifest.proved && completion == Completion::Reduced {
            let triggers = avoiding::triggers(&project, reducer);
            let search = |diagnosis: &Diagnosis| {
                let (folder, mut provenance) =
                    (reducer.session.scratch.folder()?, diagnosis.provenance.clone());
                let (items, provenance) = match inputs {
                    Some((items, provenance)) => (items.to_vec(), provenance),
                    None => (inputs::items(diagnosis, &mut provenance, folder.path(), reducer)?, &provenance),
                };
                let link =
                    WholeLink { items: &items, provenance, diagnosis, pinned: &project.pinned, reducer };
                Ok(link.workarounds(&project, &triggers))
            };
            original.add_outcome(&mut bundle, &triggers, &search, reducer)?;
        }
        if bundle.manifest.proved || interruption().is_some() {
            return Ok(bundle);
        }
    }
    Err(Problem::not_shown(
        "the reproducer does not show the failure from a clean folder",
        "the failure may be rare; try again",
    )
    .into())
}
