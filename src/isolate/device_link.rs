//! Splits one command that compiles a source and links it into a compile to a cubin and a call of nvlink.

use std::sync::Arc;

use crate::case::{BuildStep, Compile, Link, LinkInput, TestCase};
use crate::diagnose::Diagnosis;
use crate::driver::{Product, TextSource};

/// The same source as the only input of a link. That is not yet tested.
///
/// Returns `None` unless the case is a single source on which nvlink fails.
pub fn as_device_link(case: &TestCase, diagnosis: &Diagnosis) -> Option<TestCase> {
    let id = case.single_source()?;
    let compile = case.compile(id)?;
    let build = &compile.origin;
    let evidence = diagnosis.link_evidence(&build.command);
    let (recipe, product) =
        evidence.links().into_iter().find(|(_, product)| *product == Product::DeviceCode)?;
    let approaches = evidence.for_unit(&build.command, &build.source, product);
    let approach = approaches.into_iter().find(|approach| approach.text == TextSource::Sources)?;

    let object_name = format!("{}.cubin", case.source(id).stem);
    let input = LinkInput {
        file: id,
        object_name: object_name.clone(),
        archive: None,
        word: build.source.name.clone(),
    };
    let link = Link { recipe, product, inputs: vec![input], unresolved: Default::default() };
    let to_cubin = Compile {
        source: id,
        recipe: link.fit(approach.recipe, &object_name),
        needs_driver: true,
        module_files: compile.module_files.clone(),
        origin: Arc::clone(build),
    };
    Some(TestCase { steps: vec![BuildStep::Compile(to_cubin), BuildStep::Link(link)], ..case.clone() })
}
