//! Finds the build that gives the right result, and the files whose objects make the difference.
//!
//! A program may be both miscompiled and sensitive to rounding. So every reference is first tried with strict
//! floating-point options on both sides. Only if none makes a difference there is rounding the whole cause.

use anyhow::Result;

use super::checks::launches_its_kernels;
use super::laboratory::{Laboratory, Trial};
use crate::case::{End, RunResult};
use crate::driver::{Reference, Variants};
use crate::minimise::minimise;
use crate::process::Cancel;
use crate::text::shell_line;

/// A build that gives another result than the user's.
pub struct Found {
    pub reference: Reference,
    /// The reference as it was run, which is with the edits of `strict`.
    pub trial: Trial,
    /// The user's build with strict math, if the difference shows there too.
    pub strict: Option<Trial>,
    /// What permits the difference, if it does not.
    pub allowed_by: Option<String>,
}

pub struct ReferenceSearch<'a> {
    laboratory: &'a Laboratory<'a>,
    suspect: &'a Trial,
    variants: &'a Variants<'a>,
    /// For each build that was of no use, what it was and why.
    pub tried: Vec<String>,
}

impl<'a> ReferenceSearch<'a> {
    pub fn new(laboratory: &'a Laboratory<'a>, suspect: &'a Trial, variants: &'a Variants<'a>) -> Self {
        Self { laboratory, suspect, variants, tried: Vec::new() }
    }

    /// `given` is the reference of `--right-with`. If there is one, no other is tried.
    pub fn run(&mut self, given: Option<Reference>) -> Result<Option<Found>> {
        let laboratory = self.laboratory;
        let strict_math = self.variants.with_strict_math();
        let references = given.clone().map_or_else(|| self.variants.ladder(), |given| vec![given]);
        let mut wanted = vec![strict_math.clone()];
        wanted.extend(references.iter().map(|reference| strict_math.then(&reference.variant)));

        laboratory.prepare(&wanted)?;
        let Some(strict) = laboratory.try_variant(strict_math.clone())? else {
            // The compiler does not know the options for strict math.
            return self.among_plain(references);
        };
        for (reference, position) in references.into_iter().zip(1..) {
            laboratory.prepare(&wanted[position..])?;
            let trial = laboratory.try_variant(wanted[position].clone())?;
            if let Some(trial) = self.useful(&reference, trial, &strict)?
                && laboratory.other_result(&strict)?.is_none()
            {
                return Ok(Some(Found { reference, trial, strict: Some(strict), allowed_by: None }));
            }
        }

        if let Some(given) = given {
            self.tried.clear();
            let Some(found) = self.among_plain(vec![given])? else { return Ok(None) };
            return Ok(Some(Found { allowed_by: Some(self.licence(&strict)?.allowed_by), ..found }));
        }
        let described = Reference { variant: strict_math, ..Reference::default() };
        match self.useful(&described, Some(strict), self.suspect)? {
            Some(strict) => self.allowed_difference(strict).map(Some),
            None => self.among_plain(Vec::from_iter(self.variants.other_toolkit())),
        }
    }

    /// Compares references with the user's build as it is.
    fn among_plain(&mut self, references: Vec<Reference>) -> Result<Option<Found>> {
        for reference in references {
            let trial = self.laboratory.try_variant(reference.variant.clone())?;
            if let Some(trial) = self.useful(&reference, trial, self.suspect)? {
                return Ok(Some(Found { reference, trial, strict: None, allowed_by: None }));
            }
        }
        Ok(None)
    }

    /// Returns the trial if it can serve as the reference for `suspect`. It is `None` if it did not build.
    fn useful(
        &mut self,
        reference: &Reference,
        trial: Option<Trial>,
        suspect: &Trial,
    ) -> Result<Option<Trial>> {
        let objection = match &trial {
            Some(trial) => self.objection(trial, suspect)?,
            None => Some("it does not build".to_owned()),
        };
        let Some(objection) = objection else { return Ok(trial) };
        let change = reference.variant.described(self.variants.commands);
        tracing::debug!("the reference '{change}' is dropped: {objection}");
        self.tried.push(format!("{change}: {objection}"));
        Ok(None)
    }

    fn objection(&self, trial: &Trial, suspect: &Trial) -> Result<Option<String>> {
        let laboratory = self.laboratory;
        let same = Some("the same result".to_owned());
        if laboratory.agree(trial, suspect) {
            return Ok(same);
        }
        // If only the reference fails, it is the worse of the two builds.
        let fails_alone = trial.result.end != End::Exited(0) && suspect.result.end == End::Exited(0);
        if fails_alone || !matches!(trial.result.end, End::Exited(_)) {
            return Ok(Some(format!("the program then {}", trial.result.end)));
        }
        if laboratory.other_result(trial)?.is_some() {
            return Ok(Some("its result changes from run to run".to_owned()));
        }
        // The repeated runs may have shown that the lines which differ vary anyway.
        if laboratory.agree(trial, suspect) {
            return Ok(same);
        }
        if !launches_its_kernels(laboratory, trial)? {
            return Ok(Some("a kernel then needs too many registers to be launched".to_owned()));
        }
        Ok(None)
    }

    /// Strict math changes the result, and nothing else does.
    fn allowed_difference(&self, strict: Trial) -> Result<Found> {
        let Licence { allowed_by, milder } = self.licence(&strict)?;
        let trial = milder.unwrap_or(strict);
        let reference = self.variants.chosen(trial.variant.clone());
        let reference = Reference { stage: "floating-point optimisation".to_owned(), ..reference };
        Ok(Found { reference, trial, strict: None, allowed_by: Some(allowed_by) })
    }

    /// Finds out whether it is fast math or contraction that changes the result.
    fn licence(&self, strict: &Trial) -> Result<Licence> {
        const CONTRACTION: &str = "fused multiply-add";
        let without_fast_math = self.variants.without_fast_math();
        let options = shell_line(&without_fast_math.dropped_from(self.variants.commands));
        if options.is_empty() {
            return Ok(Licence { allowed_by: CONTRACTION.to_owned(), milder: None });
        }
        Ok(match self.laboratory.try_variant(without_fast_math)? {
            Some(milder) if self.laboratory.agree(&milder, strict) => {
                Licence { allowed_by: options, milder: Some(milder) }
            }
            _ => Licence { allowed_by: format!("{options} with {CONTRACTION}"), milder: None },
        })
    }
}

struct Licence {
    allowed_by: String,
    /// The build without fast math, if that gives the result of strict math.
    milder: Option<Trial>,
}

/// The fewest sources whose objects must come from `reference` for the program to give its result. The list is
/// empty for a program of one source, and if the objects alone do not make the difference.
pub fn guilty_files(laboratory: &Laboratory, suspect: &Trial, reference: &Trial) -> Vec<String> {
    let Laboratory { program, executor, workers, session, .. } = laboratory;
    let all: Vec<usize> = (0..program.parts.len()).collect();
    if all.len() < 2 {
        return Vec::new();
    }
    let scratch = &session.scratch;
    let comparison = laboratory.comparison.borrow().clone();
    let cancel = Cancel::default();
    let result_of = |replaced: &[usize]| -> Result<RunResult> {
        let mixed = program.mix(&suspect.variant, &suspect.built, &reference.built, replaced, scratch)?;
        Ok(executor.run(&mixed.program(), &cancel)?)
    };
    let is_right = |replaced: &[usize]| {
        result_of(replaced).is_ok_and(|result| comparison.agree(&reference.result, &result))
    };
    if !is_right(&all) {
        return Vec::new();
    }
    let guilty = minimise(all, is_right, workers, &cancel);
    guilty.into_iter().map(|index| program.parts[index].build.source.name.clone()).collect()
}
