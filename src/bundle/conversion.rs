//! Reads and writes `manifest.json`, by converting between the working types and the frozen ones of `v1.rs`.

use serde::{Serialize, Serializer};

use super::format_version::Versioned;
use super::layout::MANIFEST;
use super::manifest::{Findings, Manifest};
use super::v1::{self, FORMAT_VERSION};
use crate::failure::{Failure, MemorySpace};
use crate::oracle::Odds;
use crate::problem::Problem;
use crate::process::{Site, Threshold};

impl Manifest {
    /// Reads the `manifest.json` of this release or of an earlier one.
    pub fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        let damaged = |error: serde_json::Error| {
            let cause = format!("{MANIFEST} is damaged: {error}");
            Problem::unusable(cause, "get the bundle again from whoever made it")
        };
        let versioned: Versioned = serde_json::from_slice(bytes).map_err(damaged)?;
        versioned.require_at_most(
            FORMAT_VERSION,
            "the bundle",
            "upgrade offrepro, or run the bundle's repro.sh",
        )?;
        let stored: v1::Manifest = serde_json::from_slice(bytes).map_err(damaged)?;
        Ok(stored.into())
    }
}

impl Serialize for Manifest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        v1::Manifest::from(self.clone()).serialize(serializer)
    }
}

/// A failure with the field names that `manifest.json` and `--json` promise.
pub fn failure_json(failure: &Failure) -> serde_json::Value {
    serde_json::json!(v1::Failure::from(failure.clone()))
}

impl From<Manifest> for v1::Manifest {
    fn from(manifest: Manifest) -> Self {
        Self {
            format_version: manifest.format_version,
            offrepro_version: manifest.offrepro_version,
            signature: manifest.signature,
            failure: manifest.failure.into(),
            signs: manifest.signs,
            completion: manifest.completion,
            is_raw: manifest.is_raw,
            proved: manifest.proved,
            commands: manifest.commands,
            stage_command: manifest.stage_command,
            passes_with: manifest.passes_with,
            tools: manifest.tools,
            host: manifest.host,
            sizes: manifest.sizes,
            seconds: manifest.seconds,
            queries: manifest.queries,
            findings: manifest.findings.into(),
            files: manifest.files,
        }
    }
}

impl From<v1::Manifest> for Manifest {
    fn from(stored: v1::Manifest) -> Self {
        Self {
            format_version: stored.format_version,
            offrepro_version: stored.offrepro_version,
            signature: stored.signature,
            failure: stored.failure.into(),
            signs: stored.signs,
            completion: stored.completion,
            is_raw: stored.is_raw,
            proved: stored.proved,
            commands: stored.commands,
            stage_command: stored.stage_command,
            passes_with: stored.passes_with,
            tools: stored.tools,
            host: stored.host,
            sizes: stored.sizes,
            seconds: stored.seconds,
            queries: stored.queries,
            findings: stored.findings.into(),
            files: stored.files,
        }
    }
}

impl From<MemorySpace> for v1::MemorySpace {
    fn from(space: MemorySpace) -> Self {
        match space {
            MemorySpace::Shared => Self::Shared,
            MemorySpace::Constant => Self::Constant,
            MemorySpace::Local => Self::Local,
        }
    }
}

impl From<Findings> for v1::Findings {
    fn from(findings: Findings) -> Self {
        Self {
            triggers: findings.triggers,
            workarounds: findings.workarounds,
            origins: findings.origins,
            validity: findings.validity,
            memory: findings.memory,
            reproducer_memory: findings.reproducer_memory,
            runs: findings.runs.map(|odds| v1::Runs { tried: odds.tried, shown: odds.shown }),
            unpinned: findings.unpinned,
            output: findings.output,
            modules: findings.modules,
            not_anonymized: findings.not_anonymized,
            versions: findings.versions,
            report_format: findings.report_format,
            refused_line: findings.refused_line,
            triton: findings.triton,
            wrong_result: findings.wrong_result,
            trigger_place: findings.trigger_place,
            patch: findings.patch,
            did_not_help: findings.did_not_help,
        }
    }
}

impl From<v1::Findings> for Findings {
    fn from(stored: v1::Findings) -> Self {
        Self {
            triggers: stored.triggers,
            workarounds: stored.workarounds,
            origins: stored.origins,
            validity: stored.validity,
            memory: stored.memory,
            reproducer_memory: stored.reproducer_memory,
            runs: stored.runs.map(|runs| Odds { tried: runs.tried, shown: runs.shown }),
            unpinned: stored.unpinned,
            output: stored.output,
            modules: stored.modules,
            not_anonymized: stored.not_anonymized,
            versions: stored.versions,
            report_format: stored.report_format,
            refused_line: stored.refused_line,
            triton: stored.triton,
            wrong_result: stored.wrong_result,
            trigger_place: stored.trigger_place,
            patch: stored.patch,
            did_not_help: stored.did_not_help,
        }
    }
}

impl From<Failure> for v1::Failure {
    fn from(failure: Failure) -> Self {
        Self {
            tool: failure.tool,
            signal: failure.signal,
            exit_code: failure.exit_code,
            message: failure.message,
            site: failure.site.map(v1::Site::from),
            exceeds: failure.exceeds.map(v1::Threshold::from),
            pattern: failure.pattern,
        }
    }
}

impl From<v1::Failure> for Failure {
    fn from(stored: v1::Failure) -> Self {
        Self {
            tool: stored.tool,
            signal: stored.signal,
            exit_code: stored.exit_code,
            message: stored.message,
            site: stored.site.map(Site::from),
            exceeds: stored.exceeds.map(Threshold::from),
            pattern: stored.pattern,
            // The rest serves only to choose a signature, and the manifest has the name of that.
            ..Self::default()
        }
    }
}

impl From<Site> for v1::Site {
    fn from(site: Site) -> Self {
        match site {
            Site::StackOverflow => Self::StackOverflow,
            Site::Function { module, offset } => Self::Function { module, offset },
        }
    }
}

impl From<v1::Site> for Site {
    fn from(stored: v1::Site) -> Self {
        match stored {
            v1::Site::StackOverflow => Self::StackOverflow,
            v1::Site::Function { module, offset } => Self::Function { module, offset },
        }
    }
}

impl From<Threshold> for v1::Threshold {
    fn from(threshold: Threshold) -> Self {
        match threshold {
            Threshold::CpuMilliseconds(most) => Self::CpuMilliseconds(most),
            Threshold::ResidentBytes(most) => Self::ResidentBytes(most),
        }
    }
}

impl From<v1::Threshold> for Threshold {
    fn from(stored: v1::Threshold) -> Self {
        match stored {
            v1::Threshold::CpuMilliseconds(most) => Self::CpuMilliseconds(most),
            v1::Threshold::ResidentBytes(most) => Self::ResidentBytes(most),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// A manifest of the first release, in which every field has a value.
    const VERSION_1: &str = include_str!("../../tests/samples/manifest-v1.json");

    /// Whether `written` has everything that `released` has. It may have gained fields.
    fn keeps(written: &Value, released: &Value) -> bool {
        match released {
            Value::Object(fields) => fields.iter().all(|(name, field)| keeps(&written[name], field)),
            Value::Array(items) => items.iter().enumerate().all(|(index, item)| keeps(&written[index], item)),
            scalar => written == scalar,
        }
    }

    #[test]
    fn every_field_of_version_1_is_read_and_written_back() {
        let written = json!(Manifest::parse(VERSION_1.as_bytes()).unwrap());
        assert!(keeps(&written, &serde_json::from_str(VERSION_1).unwrap()), "{written:#}");
    }

    #[test]
    fn a_failure_has_the_promised_names() {
        let failure = Failure {
            tool: "cicc".to_owned(),
            site: Some(Site::StackOverflow),
            exceeds: Some(Threshold::ResidentBytes(7)),
            ..Failure::default()
        };
        let promised = json!({
            "tool": "cicc",
            "signal": null,
            "exit_code": null,
            "message": null,
            "site": { "kind": "stack-overflow" },
            "exceeds": { "resident_bytes": 7 },
        });
        assert_eq!(failure_json(&failure), promised);
    }

    #[test]
    fn a_newer_version_is_refused_whatever_else_it_holds() {
        let problem = Manifest::parse(br#"{ "format_version": 2 }"#).unwrap_err();
        assert_eq!(problem.what, "the bundle has format version 2, and this offrepro reads up to 1");
    }
}
