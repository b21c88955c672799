//! Finds the variables that count towards a limit.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::device_code::{Definition, DeviceCode, Kind};
use crate::bundle::{MemoryAccount, Variable};
use crate::failure::{Demand, MemorySpace};
use crate::lang::ptx::Symbol;

/// A longer list would hide the few variables that matter.
const MAX_LISTED: usize = 12;
/// The template arguments of a library can fill many lines.
const LONGEST_NAME: usize = 60;
/// A sum that is this close to the tool's differs from it only by padding.
const MAX_PADDING_PERCENT: u64 = 1;

/// Where a definition is among the inputs of a tool.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    file: usize,
    definition: usize,
}

/// The account has no variables if none of `files` explains the demand.
pub fn of(demand: Demand, files: &[DeviceCode]) -> MemoryAccount {
    let program = Program::linked_from(files);
    let mut variables: Vec<Variable> = Vec::new();
    let mut counted = Vec::new();
    let mut instantiations: FxHashMap<String, BTreeSet<String>> = FxHashMap::default();
    for place in program.counted_for(&demand) {
        let Some(bytes) = program.bytes_of(place, demand.space) else { continue };
        let symbol = symbol_in_source(&program.definition(place).symbol);
        instantiations.entry(symbol.short_name()).or_default().insert(symbol.qualified.clone());
        counted.push((place, bytes, symbol));
    }
    for (place, bytes, symbol) in counted {
        // Template arguments are shown only where they tell variables apart.
        let has_namesakes = instantiations[&symbol.short_name()].len() > 1;
        let shows_arguments =
            has_namesakes && symbol.qualified.contains('<') && symbol.qualified.len() <= LONGEST_NAME;
        let name = if shows_arguments { symbol.qualified } else { symbol.short_name() };
        let file = files[place.file].file.clone();
        match variables.iter_mut().find(|listed| listed.name == name && listed.bytes == bytes) {
            Some(listed) => listed.files.push(file),
            None => variables.push(Variable { name, bytes, files: vec![file], declared_at: None }),
        }
    }
    variables.sort_by_key(|variable| Reverse(variable.total_bytes()));
    variables.truncate(MAX_LISTED);
    let Demand { space, kernel, needed, limit } = demand;
    MemoryAccount { space: space.into(), kernel, needed, limit, variables }
}

/// The symbol without what the tools have put around it.
fn symbol_in_source(symbol: &str) -> Symbol {
    // ptxas writes a variable of a function as `$__NAME__114`.
    let in_function = symbol.strip_prefix("$__").and_then(|rest| rest.rsplit_once("__"));
    let symbol = in_function.map_or(symbol, |(name, _)| name);
    // For a link, nvcc writes a static variable as `__nv_static_28__PREFIX_NAME`, with the length of the prefix.
    let of_static = symbol.strip_prefix("__nv_static_").and_then(|rest| {
        let (length, rest) = rest.split_once('_')?;
        rest.get(length.parse::<usize>().ok()?..)?.strip_prefix('_')
    });
    Symbol::new(of_static.unwrap_or(symbol))
}

/// All files of device code, with their symbols resolved as a linker would.
struct Program<'a> {
    files: &'a [DeviceCode],
    public: FxHashMap<&'a str, Place>,
    /// By the index of the file, and the symbol.
    private: FxHashMap<(usize, &'a str), Place>,
    /// The functions whose address is taken, by their prototype. A call through a pointer may reach any that fits.
    pointed_at: FxHashMap<&'a str, Vec<Place>>,
}

impl<'a> Program<'a> {
    fn linked_from(files: &'a [DeviceCode]) -> Self {
        let mut program = Self {
            files,
            public: FxHashMap::default(),
            private: FxHashMap::default(),
            pointed_at: FxHashMap::default(),
        };
        for (file, code) in files.iter().enumerate() {
            for (index, definition) in code.definitions.iter().enumerate() {
                let place = Place { file, definition: index };
                if definition.is_public {
                    program.public.entry(&definition.symbol).or_insert(place);
                } else {
                    program.private.insert((file, &definition.symbol), place);
                }
                if let Kind::Function { pointers, .. } = &definition.kind
                    && let Some(prototype) = &pointers.called_as
                    && let Some(kept) = program.resolve(&definition.symbol, file)
                {
                    program.pointed_at.entry(prototype).or_default().push(kept);
                }
            }
        }
        program
    }

    /// The definitions that the tool has counted.
    ///
    /// A kernel pays for all that it reaches, and it may pay for more. Which of these ways the tool went is not
    /// recorded, so the first is taken whose sum fits the tool's, or else the closest.
    fn counted_for(&self, demand: &Demand) -> BTreeSet<Place> {
        let all: BTreeSet<Place> = self.public.values().chain(self.private.values()).copied().collect();
        let Some(kernel) = &demand.kernel else { return all };
        let distance = |counted: &BTreeSet<Place>| {
            let sizes = counted.iter().filter_map(|&place| self.bytes_of(place, demand.space));
            sizes.fold(0, u64::saturating_add).abs_diff(demand.needed)
        };
        let reaches: Vec<BTreeSet<Place>> = self
            .kernels_named(kernel, &all)
            .into_iter()
            .map(|place| self.reached_from(vec![place]))
            .collect();

        let additions: [&dyn Fn() -> BTreeSet<Place>; 3] =
            [&BTreeSet::new, &|| self.reached_by_several_kernels(&all), &|| self.reached_by_any_call(&all)];
        let mut answers = Vec::new();
        for addition in additions {
            let added = addition();
            let Some(answer) = reaches.iter().map(|reached| reached | &added).min_by_key(distance) else {
                break;
            };
            if distance(&answer) <= demand.needed / 100 * MAX_PADDING_PERCENT {
                return answer;
            }
            answers.push(answer);
        }
        answers.into_iter().min_by_key(distance).unwrap_or_default()
    }

    /// Such a variable has one address in all kernels. So a kernel that uses one of them also pays for those
    /// that lie before it.
    fn reached_by_several_kernels(&self, all: &BTreeSet<Place>) -> BTreeSet<Place> {
        let mut by_any = BTreeSet::new();
        let mut by_several = BTreeSet::new();
        for &kernel in all.iter().filter(|&&place| self.is_kernel(place)) {
            for place in self.reached_from(vec![kernel]) {
                if !by_any.insert(place) {
                    by_several.insert(place);
                }
            }
        }
        by_several
    }

    /// PTX and IR do not list where a call through a pointer may lead.
    fn reached_by_any_call(&self, all: &BTreeSet<Place>) -> BTreeSet<Place> {
        let is_callable =
            |place: &Place| matches!(self.definition(*place).kind, Kind::Function { is_kernel: false, .. });
        self.reached_from(all.iter().copied().filter(is_callable).collect())
    }

    /// `name` is a symbol, or else a demangled name, which may fit several instantiations.
    fn kernels_named(&self, name: &str, all: &BTreeSet<Place>) -> Vec<Place> {
        if let Some(&exact) = all.iter().find(|place| self.definition(**place).symbol == name) {
            return vec![exact];
        }
        let path = Symbol::new(name).path();
        let fits = |&place: &Place| {
            self.is_kernel(place) && Symbol::new(&self.definition(place).symbol).path() == path
        };
        all.iter().copied().filter(fits).collect()
    }

    fn reached_from(&self, mut pending: Vec<Place>) -> BTreeSet<Place> {
        let mut reached = BTreeSet::new();
        while let Some(place) = pending.pop() {
            if reached.insert(place)
                && let Kind::Function { uses, pointers, .. } = &self.definition(place).kind
            {
                pending.extend(uses.iter().filter_map(|symbol| self.resolve(symbol, place.file)));
                for prototype in &pointers.calls {
                    pending.extend(self.pointed_at.get(prototype.as_str()).into_iter().flatten());
                }
            }
        }
        reached
    }

    fn is_kernel(&self, place: Place) -> bool {
        matches!(self.definition(place).kind, Kind::Function { is_kernel: true, .. })
    }

    fn resolve(&self, symbol: &'a str, user: usize) -> Option<Place> {
        self.private.get(&(user, symbol)).or_else(|| self.public.get(symbol)).copied()
    }

    /// `None` unless the definition is a variable in that memory.
    fn bytes_of(&self, place: Place, wanted: MemorySpace) -> Option<u64> {
        match self.definition(place).kind {
            Kind::Variable { space, bytes } if space == wanted && bytes > 0 => Some(bytes),
            _ => None,
        }
    }

    fn definition(&self, place: Place) -> &'a Definition {
        &self.files[place.file].definitions[place.definition]
    }
}

#[cfg(test)]
mod tests {
    use super::super::device_code::{definitions_in_ir, definitions_in_ptx};
    use super::*;

    const PTX: &str = ".extern .shared .align 4 .b8 dynamic[];\n.shared .align 8 .f64 sum;\n\
        .func helper()\n{\n .shared .align 4 .b8 inner[200];\n mov.u32 %r1, inner;\n}\n\
        .func pointed_at()\n{\n .shared .align 4 .b8 far[4000];\n}\n\
        .visible .entry big()\n{\n .shared .align 4 .b8 _ZZ3bigvE4tile[100];\n call helper;\n st.shared.f64 [sum], %fd1;\n}\n\
        .visible .entry other()\n{\n .shared .align 4 .b8 elsewhere[50];\n}\n";

    fn listed(kernel: &str, needed: u64, definitions: Vec<Definition>) -> Vec<String> {
        let demand = Demand { space: MemorySpace::Shared, kernel: Some(kernel.to_owned()), needed, limit: 1 };
        let account = of(demand, &[DeviceCode { file: "a.cu".to_owned(), definitions }]);
        account.variables.iter().map(|variable| format!("{} {}", variable.name, variable.bytes)).collect()
    }

    #[test]
    fn only_what_the_kernel_reaches_counts() {
        assert_eq!(listed("big", 308, definitions_in_ptx(PTX)), ["inner 200", "big::tile 100", "sum 8"]);
    }

    #[test]
    fn other_functions_count_if_the_sum_calls_for_them() {
        assert_eq!(listed("big", 4308, definitions_in_ptx(PTX))[0], "far 4000");
    }

    #[test]
    fn a_kernel_can_pay_for_what_other_kernels_have_in_common() {
        let ptx = ".shared .b8 flag[4];\n.shared .b8 common[900];\n.shared .b8 alone[500];\n\
            .entry a()\n{\n st [common];\n st [flag];\n st [alone];\n}\n.entry b()\n{\n st [common];\n}\n\
            .entry c()\n{\n .shared .b8 own[100];\n st [flag];\n}\n";
        assert_eq!(listed("c", 1004, definitions_in_ptx(ptx)), ["common 900", "own 100", "flag 4"]);
    }

    #[test]
    fn a_demangled_name_stands_for_the_instantiation_whose_sum_fits() {
        let ir = "%pair = type { double, i8 }\n\
            @small = internal addrspace(3) global [2 x float] undef, align 16\n\
            @large = internal addrspace(3) global [10 x %pair] undef, align 16\n\
            define amdgpu_kernel void @_Z1kILi1EEvv() {\n store i8 0, ptr addrspace(3) @small\n}\n\
            define amdgpu_kernel void @_Z1kILi2EEvv() {\n store i8 0, ptr addrspace(3) @large\n}\n";
        assert_eq!(listed("void k<2>()", 160, definitions_in_ir(ir)), ["large 160"]);
    }

    #[test]
    fn a_name_loses_what_the_tools_have_put_around_it() {
        assert_eq!(symbol_in_source("$___ZZ6helperiE5inner__29").short_name(), "helper::inner");
        assert_eq!(symbol_in_source("_ZZ3bigILi4000EEvPfiE4tile").short_name(), "big::tile");
    }

    #[test]
    fn template_arguments_are_shown_where_they_tell_variables_apart() {
        let ptx = ".shared .b8 _Z5basisILi2EE[20];\n.shared .b8 _Z5basisILi3EE[30];\n.shared .b8 _Z4onlyILi1EE[10];\n\
            .entry k()\n{\n st [_Z5basisILi2EE];\n st [_Z5basisILi3EE];\n st [_Z4onlyILi1EE];\n}\n";
        assert_eq!(listed("k", 60, definitions_in_ptx(ptx)), ["basis<3> 30", "basis<2> 20", "only 10"]);
    }
}
