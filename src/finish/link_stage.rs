//! Keeps the cubins of a link for the bundle's `stage/` folder, so that NVIDIA needs only nvlink to see the failure.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::bundle::{Bundle, File};
use crate::case::{FixedFile, Link, TestCase};
use crate::context::Context;
use crate::driver::Product;
use crate::isolate;
use crate::oracle::Input;
use crate::process::{Cancel, interruption};
use crate::text;

/// A link with more inputs has not been reduced, and its cubins would only swell the bundle.
const MAX_INPUTS: usize = 64;

/// Adds the stage to the bundle if the case ends with nvlink, and that still fails on the cubins as they are kept.
pub fn add(bundle: &mut Bundle, case: &TestCase, context: &Context) -> Result<()> {
    let split = isolate::as_device_link(case, context.diagnosis);
    let case = split.as_ref().unwrap_or(case);
    let Some(link) = case.link() else { return Ok(()) };
    if link.product != Product::DeviceCode || link.inputs.len() > MAX_INPUTS || interruption().is_some() {
        return Ok(());
    }
    let Some(objects) = context.oracles.objects_of_link(case)? else { return Ok(()) };
    let folders = folders_of_this_machine(link, context);
    let mut cubins = Vec::new();
    for (input, object) in link.inputs.iter().zip(objects) {
        let mut contents = fs::read(object)?;
        for folder in &folders {
            blank_out(folder, &mut contents);
        }
        cubins.push(FixedFile {
            name: input.object_name.clone(),
            contents: contents.into(),
            is_executable: false,
        });
    }

    let names: Vec<&str> = link.inputs.iter().map(|input| input.object_name.as_str()).collect();
    let input = Input { other_files: cubins.clone(), ..Input::nothing() };
    let alone = context.oracles.of_tools(case, input, vec![link.recipe.step(&link.recipe.plain, &names)]);
    if !alone.test_text("", &Cancel::default()).is_same_failure() {
        tracing::debug!("the bundle gets no stage, because nvlink does not fail on the cubins alone");
        return Ok(());
    }
    bundle.stage = cubins.iter().map(File::from).collect();
    bundle.manifest.stage_command = Some(link.recipe.command(&link.recipe.plain, &names));
    Ok(())
}

/// The folders that a compiler may have written into the debug information of a cubin.
fn folders_of_this_machine(link: &Link, context: &Context) -> Vec<String> {
    let mut folders = vec![context.session.scratch.path().to_owned()];
    folders.extend(link.recipe.toolkit.iter().map(|toolkit| toolkit.home.clone()));
    folders.extend(std::env::home_dir());
    folders.retain(|folder| folder != Path::new("/") && folder.is_absolute());
    folders.iter().map(text::from_os).collect()
}

/// Overwrites each mention of a folder with as many other letters, so that no offset in the file changes.
fn blank_out(folder: &str, contents: &mut [u8]) {
    let folder = text::encode(folder);
    let starts: Vec<usize> = memchr::memmem::find_iter(contents, &folder).collect();
    for start in starts {
        contents[start + 1..start + folder.len()].fill(b'_');
    }
}
