//! The oracle that changes several sources of a link at once. It compiles those that have changed, and links.
//!
//! A candidate holds the texts of the sources one after the other, with a separator after each. That is all
//! that a worker on another machine needs to know about it.

use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};

use super::cache::VerdictCache;
use super::factory::Oracles;
use super::fixed_file;
use super::input::Input;
use super::judgement::Judge;
use super::objects::{Objects, hash_of_compile, module_files_in};
use super::probe::Fact;
use super::replay::Replay;
use super::runner::{Attention, Runner};
use super::verdict::{Audit, CompileError, Oracle, Verdict};
use crate::case::{BuildStep, FileId, FixedFile, TestCase};
use crate::lang::{Kind, Printed, Token, print};
use crate::process::Cancel;

/// How many compiles are remembered for each source. Most candidates change only one source, and the
/// objects of the others are those of a recent candidate.
const REMEMBERED_COMPILES: usize = 32;

/// No lexer makes this token, because a directive ends with its line.
static SEPARATOR: LazyLock<Token> =
    LazyLock::new(|| Token { starts_line: true, ..Token::new("\n// end of a source", Kind::Directive) });

pub struct SeveralSources<'a> {
    oracles: &'a Oracles<'a>,
    case: TestCase,
    /// In the order of a candidate's texts.
    sources: Vec<Source<'a>>,
    /// The index of the source whose compiler answers probes.
    broadest: usize,
    /// The objects of the other inputs of the link.
    others: Objects,
    runner: Runner<'a>,
    links: VerdictCache,
}

struct Source<'a> {
    id: FileId,
    /// The tools that make its object.
    compiler: Replay<'a>,
    /// The most recently used comes first.
    compiles: Mutex<VecDeque<(blake3::Hash, Arc<Compiled>)>>,
}

/// What the compile of one text gave. The places of its messages are positions in that text.
struct Compiled {
    /// The warnings of a compile that succeeded come as `SameFailure`.
    verdict: Verdict,
    object: Option<FixedFile>,
    module_files: Vec<FixedFile>,
}

/// A candidate whose texts all compile.
struct Built<'a> {
    link: Replay<'a>,
    warnings: Vec<CompileError>,
}

impl Oracle for SeveralSources<'_> {
    fn test(&self, candidate: &[Token], cancel: &Cancel) -> Verdict {
        let verdict = match self.build(candidate, cancel) {
            Ok(built) => self.link(built, cancel),
            Err(refusal) => refusal,
        };
        if let Some(kept) = self.oracles.kept_candidates {
            let input = &self.sources[self.broadest].compiler.input;
            kept.keep(input, &print(candidate, input.spelling).text, &verdict);
        }
        verdict
    }

    fn audit(&self, accepted: &[Token], cancel: &Cancel) -> Audit {
        let audit = match self.build(accepted, cancel) {
            Ok(built) => built.link.audit_text("", cancel),
            Err(Verdict::Inconclusive(trouble)) => Audit::Inconclusive(trouble),
            Err(_) => Audit::Wrong,
        };
        if audit != Audit::Holds {
            self.links.clear();
        }
        audit
    }

    fn can_judge(&self, accepted: &[Token], cancel: &Cancel) -> bool {
        for source in &self.sources {
            source.compiles().clear();
        }
        self.links.clear();
        !matches!(self.test(accepted, cancel), Verdict::Inconclusive(_))
    }

    fn answers_probes(&self) -> bool {
        self.sources[self.broadest].compiler.answers_probes()
    }

    /// Probes ask only the front end, so `probed` is one text, without separators.
    fn facts(&self, probed: &[Token], cancel: &Cancel) -> Option<Vec<Fact>> {
        self.sources[self.broadest].compiler.facts(probed, cancel)
    }
}

impl<'a> SeveralSources<'a> {
    /// A Fortran source must come after those whose modules it uses.
    pub fn new(oracles: &'a Oracles<'a>, case: &TestCase, files: &[FileId]) -> Result<Self> {
        let mut sources = Vec::new();
        for &id in files {
            let mut alone = case.keeping_files(&[id]);
            alone.steps.retain(|step| matches!(step, BuildStep::Compile(_)));
            sources.push(Source { id, compiler: oracles.fast(&alone, id)?, compiles: Mutex::default() });
        }
        let mut other_files: Vec<FileId> = case.files.iter().map(|file| file.id).collect();
        other_files.retain(|file| !files.contains(file));
        let rest = case.keeping_files(&other_files);
        let link = rest.link().context("the case has no link")?;
        let others =
            oracles.objects_of(&rest, link, None)?.context("a source of the link does not compile")?;
        let broadest = case.broadest_of(files);
        Ok(Self {
            oracles,
            case: case.clone(),
            sources,
            broadest: files.iter().position(|&file| file == broadest).expect("it is one of the files"),
            others,
            runner: oracles.runner(case),
            links: VerdictCache::default(),
        })
    }

    /// Makes a candidate of one text for each source.
    pub fn candidate<'t>(texts: impl IntoIterator<Item = &'t [Token]>) -> Vec<Token> {
        let mut candidate = Vec::new();
        for text in texts {
            candidate.extend_from_slice(text);
            candidate.push(*SEPARATOR);
        }
        candidate
    }

    /// Compiles every text. The error is the verdict of a candidate that cannot be linked.
    fn build(&self, candidate: &[Token], cancel: &Cancel) -> Result<Built<'a>, Verdict> {
        let mut objects = Vec::new();
        let mut module_files = Vec::new();
        let mut warnings = Vec::new();
        let mut start = 0;
        for (source, text) in self.sources.iter().zip(candidate.split(|token| token.text == SEPARATOR.text)) {
            let in_candidate = |message: &CompileError| message.moved(|at| Some(start + at));
            let compiled = self.compiled(source, text, &module_files, cancel);
            match &compiled.verdict {
                Verdict::SameFailure(messages) => warnings.extend(messages.iter().map(in_candidate)),
                Verdict::Rejected(errors) => {
                    return Err(Verdict::Rejected(errors.iter().map(in_candidate).collect()));
                }
                refusal => return Err(refusal.clone()),
            }
            objects.extend(compiled.object.clone());
            module_files.extend_from_slice(&compiled.module_files);
            start += text.len() + 1;
        }
        let input = Input { other_files: objects, ..Input::nothing() };
        let mut link = self.oracles.of_tools(&self.case, input, Vec::new());
        link.append_link(self.case.link().expect("the oracle was made for a link"), &self.others, None);
        Ok(Built { link, warnings })
    }

    /// Many edits leave every object as it was, and then the linker need not run.
    fn link(&self, built: Built, cancel: &Cancel) -> Verdict {
        let Built { link, warnings } = built;
        let key = hash_of_compile(&link.input, "", &link.steps[0]).to_hex();
        let tool = &link.steps[link.steps.len() - 1].tool;
        match self.links.get_or_compute(tool, &key, self.runner.stats, || link.test_text("", cancel)) {
            Verdict::SameFailure(_) => Verdict::SameFailure(warnings),
            refusal => refusal,
        }
    }

    /// `module_files` are those that the earlier sources have made. They are part of what is remembered, so a
    /// Fortran source is compiled again whenever a module before it has changed.
    fn compiled(
        &self,
        source: &Source,
        text: &[Token],
        module_files: &[FixedFile],
        cancel: &Cancel,
    ) -> Arc<Compiled> {
        let mut input = source.compiler.input.clone();
        input.other_files.extend_from_slice(module_files);
        let printed = print(text, input.spelling);
        let key = hash_of_compile(&input, &printed.text, &source.compiler.steps[0]);
        if let Some(known) = source.remembered(key) {
            return known;
        }
        let compiled = match self.compile(source, &input, &printed, cancel) {
            Ok(compiled) => Arc::new(compiled),
            Err(error) => Arc::new(Verdict::Inconclusive(error.to_string()).into()),
        };
        if !matches!(compiled.verdict, Verdict::Inconclusive(_)) {
            let mut compiles = source.compiles();
            compiles.push_front((key, Arc::clone(&compiled)));
            compiles.truncate(REMEMBERED_COMPILES);
        }
        compiled
    }

    fn compile(
        &self,
        source: &Source,
        input: &Input,
        printed: &Printed,
        cancel: &Cancel,
    ) -> io::Result<Compiled> {
        if let Some(definitions) = &self.case.source(source.id).definitions
            && !definitions.are_kept_in(&printed.text)
        {
            return Ok(Verdict::Rejected(vec![CompileError::undefined(Some(definitions.name))]).into());
        }
        let folder = input.write(&printed.text, self.runner.scratch)?;
        let mut warnings = Vec::new();
        for step in &source.compiler.steps {
            let run = self.runner.run(step, folder.path(), cancel, Attention::None)?;
            match (Judge { input, printed }).earlier_step(&run) {
                Ok(more) => warnings.extend(more),
                Err(refusal) => {
                    // A candidate that gets as far as the link is counted there.
                    self.runner.stats.count_query();
                    return Ok(refusal.into());
                }
            }
        }
        let mut module_files = module_files_in(folder.path())?;
        module_files.retain(|made| input.other_files.iter().all(|given| given.name != made.name));
        let object = Some(self.object_in(folder.path(), source.id)?);
        Ok(Compiled { verdict: Verdict::SameFailure(warnings), object, module_files })
    }

    fn object_in(&self, folder: &Path, file: FileId) -> io::Result<FixedFile> {
        let input =
            self.case.link().and_then(|link| link.input(file)).expect("each file of a link is an input");
        fixed_file::read(input.object_name.clone(), &folder.join(&input.object_name))
    }
}

impl Source<'_> {
    fn remembered(&self, key: blake3::Hash) -> Option<Arc<Compiled>> {
        let mut compiles = self.compiles();
        let position = compiles.iter().position(|(known, _)| *known == key)?;
        let (_, compiled) = compiles.remove(position)?;
        compiles.push_front((key, Arc::clone(&compiled)));
        Some(compiled)
    }

    fn compiles(&self) -> MutexGuard<'_, VecDeque<(blake3::Hash, Arc<Compiled>)>> {
        self.compiles.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<Verdict> for Compiled {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, object: None, module_files: Vec::new() }
    }
}
