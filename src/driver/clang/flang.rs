//! The driver for LLVM's flang. It offloads as clang does, but refuses most of clang's other options.

use super::approaches::for_failing_side;
use super::driver::Clang;
use super::rocm;
use crate::driver::approach::Approach;
use crate::driver::command::Command;
use crate::driver::contract::Driver;
use crate::driver::evidence::Evidence;
use crate::driver::flags::starts_with_any;
use crate::driver::recipe::Recipe;
use crate::driver::toolkit::Toolkit;
use crate::driver::traits::{Traits, Vendor};
use crate::process::Invocation;
use crate::text;

pub struct Flang;

impl Driver for Flang {
    fn name(&self) -> &'static str {
        "flang"
    }

    fn answers_to(&self, program: &str) -> bool {
        program == "flang"
    }

    /// An offloading compile runs the front end three times, so the side that fails is first tried alone.
    fn approaches(&self, evidence: &Evidence) -> Vec<Approach> {
        let mut recipes = Vec::new();
        for recipe in Recipe::for_each_stopping_point(evidence) {
            let mut recipe = rocm::with_installation(recipe, evidence.command);
            // The toolkit decides which version of PTX is written, even if none of its tools fails.
            if recipe.toolkit.is_none() && evidence.command.values_of("--offload-arch").any(is_nvidia) {
                recipe.toolkit = toolkit_on_path(evidence.command);
            }
            // In fixed form, no suffix could say that the source is CUDA Fortran.
            if evidence.command.values_of("-x").any(|language| language == "cuda") {
                recipe.options.push(vec!["-x".to_owned(), "cuda".to_owned()]);
            }
            recipes.push(recipe);
        }
        if let Some(one_side) = for_failing_side(evidence, &recipes[0]) {
            recipes.insert(0, one_side);
        }
        Approach::preprocessed_then_sources(evidence.source, recipes)
    }

    fn traits(&self) -> &'static Traits {
        &Traits {
            vendor: Some(Vendor::Llvm),
            emits_llvm_ir: true,
            borrows_toolkit: true,
            takes_toolkit_from_path: true,
            reads_rocm_path: true,
            ..Traits::USUAL
        }
    }

    fn redirection(&self, command: &Command, folder: &str) -> Vec<String> {
        command.module_redirection("-J", folder)
    }

    fn shortcut(&self, recipe: &Recipe) -> Option<&'static str> {
        Clang::Llvm.shortcut(recipe)
    }

    fn is_essential(&self, recipe: &Recipe, option: &str) -> bool {
        if starts_with_any(option, &["-x", "-fopenacc", "-fopenmp", "-std"]) {
            return true;
        }
        // A failure of the host's side may need no device at all.
        let is_host_only = recipe.phase.iter().any(|word| word == "--offload-host-only");
        !is_host_only && Clang::Llvm.is_essential(recipe, option)
    }
}

fn is_nvidia(architectures: &str) -> bool {
    architectures.contains("sm_")
}

fn toolkit_on_path(command: &Command) -> Option<Toolkit> {
    let invocation = Invocation { environment: command.environment.clone(), ..Invocation::default() };
    let search_path = text::to_os(&invocation.variable("PATH")?);
    Toolkit::of_tool(&which::which_in("ptxas", Some(search_path), &command.directory).ok()?)
}
