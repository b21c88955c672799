//! Translates a whole program: its types, globals and functions, in an order that C++ accepts.

use std::collections::BTreeSet;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::{Ustr, UstrSet};

use super::names::Names;
use super::scope::{FileScope, Scope};
use super::signature::{WORDS, signature_of, word_of};
use crate::flatten::pointers::Pointers;
use crate::flatten::program::{
    Function, Global, Initializer, Instruction, Memory, Operand, Program, Role, ValueId,
};
use crate::flatten::setting::{Model, Setting};
use crate::flatten::source::{CType, Expression, Line, Listing, Shape};

pub fn translate(program: &Program, setting: &Setting) -> Result<Vec<Line>> {
    let mut writer = FileWriter {
        file: FileScope {
            program,
            setting,

            pointers: Pointers::new(program),
            signatures: FxHashMap::default(),
            addresses: FxHashMap::default(),
        },
        global_names: Names::avoiding(setting.reserved.clone()),
        local_names: Names::avoiding(UstrSet::default()),
        listing: Listing::default(),
        local_declarations: FxHashMap::default(),
    };
    let functions = callees_first(program);
    for function in &functions {
        writer.add_signature(function);
    }
    for global in &program.globals {
        writer.add_global(global, &functions);
    }
    for (index, function) in functions.iter().enumerate() {
        let is_used_earlier = functions[..index].iter().any(|earlier| uses(earlier, function.address));
        if function.blocks.is_empty() || is_used_earlier {
            writer.declare(function);
        }
    }
    for function in functions.iter().filter(|function| !function.blocks.is_empty()) {
        writer.define(function)?;
    }
    if setting.has_main && !functions.iter().any(|function| function.symbol == "main") {
        writer.listing.line("int main() {}", None);
    }
    writer.listing.define_vectors(&vector_types(program));
    Ok(writer.listing.lines)
}

struct FileWriter<'a> {
    file: FileScope<'a>,
    global_names: Names,
    /// A local may hide a name of the prelude, but none that the flattened code uses.
    local_names: Names,
    listing: Listing,
    /// The shared variables that only one function uses, by the address of that function.
    local_declarations: FxHashMap<ValueId, Vec<Line>>,
}

impl FileWriter<'_> {
    fn add_signature(&mut self, function: &Function) {
        let FileScope { program, setting, .. } = self.file;
        let own_name = Ustr::from(&program.values[function.address].name);
        let is_declared_only = function.blocks.is_empty();
        let is_in_prelude = is_declared_only && setting.prototypes.contains_key(&own_name);
        let name = match function.role {
            Role::Region(number) => {
                self.global_names.fresh(setting.regions.get(number).map_or("", |region| &region.function))
            }
            _ if is_in_prelude || (is_declared_only && own_name == function.symbol) => own_name,
            _ => self.global_names.fresh(&own_name),
        };
        self.global_names.reserve(name);
        self.local_names.reserve(name);
        if !is_in_prelude {
            let signature =
                signature_of(function, name, &self.file, &mut self.global_names, &mut self.listing);
            self.file.signatures.insert(function.address, signature);
        }
        self.file
            .addresses
            .insert(function.address, Expression::name(&name, CType::Void).to(&CType::CHAR.pointer()));
    }

    fn add_global(&mut self, global: &Global, functions: &[&Function]) {
        let users: Vec<_> = functions.iter().filter(|function| uses(function, global.address)).collect();
        if users.is_empty() {
            return;
        }
        if let Initializer::Text(bytes) = &global.initializer {
            let literal =
                Expression::new(Shape::Text(bytes.clone()), CType::Named("const char".to_owned()).pointer());
            self.file.addresses.insert(global.address, literal);
            return;
        }
        let name = self.global_names.fresh(&self.file.program.values[global.address].name);
        self.local_names.reserve(name);
        let (mut variable, address) = self.file.storage(global.address, name, global.extent);
        self.file.addresses.insert(global.address, address);

        let model = self.file.setting.model;
        let is_external = matches!(global.initializer, Initializer::External);
        if is_external && (model != Model::Kernels || global.extent.size == 0) {
            variable.specifiers.push_str("extern ");
        }
        variable.specifiers.push_str(match global.memory {
            _ if model != Model::Kernels => "",
            Memory::Shared => "__shared__ ",
            Memory::Constant => "__constant__ ",
            Memory::Ordinary => "__device__ ",
        });
        let text = format!("{}{};", variable.declaration(), initializer(global, &variable.ty));
        match users[..] {
            [only] if global.memory == Memory::Shared => {
                self.local_declarations
                    .entry(only.address)
                    .or_default()
                    .push(Line { text, origin: global.line });
            }
            _ => self.listing.line(text, global.line),
        }
        if self.file.setting.regions.iter().any(|region| region.directive.contains("omp")) {
            self.listing.line(format!("#pragma omp declare target({name})"), None);
        }
    }

    fn declare(&mut self, function: &Function) {
        let Some(signature) = self.file.signatures.get(&function.address) else { return };
        let linkage = if function.blocks.is_empty() && signature.name == function.symbol {
            "extern \"C\" "
        } else {
            ""
        };
        let parameters = signature.parameters.iter().map(CType::to_string).collect();
        self.listing.line(format!("{linkage}{};", self.head(function, parameters)), function.line);
    }

    fn define(&mut self, function: &Function) -> Result<()> {
        let mut scope = Scope::new(&self.file, function, self.local_names.clone());
        let mut parameters = Vec::new();
        for (parameter, ty) in
            function.parameters.iter().zip(&self.file.signatures[&function.address].parameters)
        {
            let name = scope.names.fresh(&self.file.program.values[parameter.value].name);
            parameters.push(ty.declaring(&name));
            let mut expression = Expression::name(&name, ty.clone());
            if let Some(extent) = parameter.by_value {
                let words = Expression::new(
                    Shape::Member(Box::new(expression), WORDS.to_owned()),
                    word_of(extent).pointer(),
                );
                expression = words.to(&self.file.type_of(parameter.value));
            }
            scope.expressions.insert(parameter.value, expression);
        }
        let body = scope.body()?;

        self.listing.line(self.head(function, parameters) + " {", function.line);
        self.listing.lines.extend(self.local_declarations.remove(&function.address).unwrap_or_default());
        let region = if let Role::Region(number) = function.role {
            self.file.setting.regions.get(number)
        } else {
            None
        };
        if let Some(region) = region {
            self.listing.line(region.directive, None);
            self.listing.line("{", None);
        }
        self.listing.statements(&body);
        if region.is_some() {
            self.listing.line("}", None);
        }
        self.listing.line("}", None);
        Ok(())
    }

    fn head(&self, function: &Function, mut parameters: Vec<String>) -> String {
        let signature = &self.file.signatures[&function.address];
        let has_kernels = self.file.setting.model == Model::Kernels;
        let mut words = Vec::new();
        if has_kernels {
            words.push(if function.role == Role::Kernel { "__global__" } else { "__device__" });
        }
        for attribute in &function.attributes {
            words.push(match attribute.as_str() {
                // Some toolkits have this word only as a macro, which preprocessed text cannot use.
                "__noinline__" => "__attribute__((noinline))",
                "__forceinline__" if !has_kernels => "inline __attribute__((always_inline))",
                attribute => attribute,
            });
        }
        if function.is_variadic {
            parameters.push("...".to_owned());
        }
        let declaration =
            signature.result.declaring(&format!("{}({})", signature.name, parameters.join(", ")));
        words.push(&declaration);
        words.join(" ")
    }
}

fn initializer(global: &Global, element: &CType) -> String {
    let Initializer::Numbers(numbers) = &global.initializer else { return String::new() };
    let spell = |number: &Operand| match *number {
        Operand::Real(number, _) => {
            Expression::new(Shape::Real(number), element.clone()).assigned_to(element).to_string()
        }
        Operand::Integer(number, _) => Expression::integer(number).assigned_to(element).to_string(),
        Operand::Value(_) => "0".to_owned(),
    };
    if *element != CType::of(global.first_scalar) || !element.is_number() {
        return String::new();
    }
    format!(" = {{{}}}", numbers.iter().map(spell).collect::<Vec<_>>().join(", "))
}

fn uses(function: &Function, value: ValueId) -> bool {
    function.instructions().flat_map(Instruction::used_values).any(|used| used == value)
}

/// The functions that the entry points reach. Each comes after those that it calls, unless they call it too.
fn callees_first(program: &Program) -> Vec<&Function> {
    fn visit<'a>(
        function: &'a Function,
        program: &'a Program,
        seen: &mut FxHashSet<ValueId>,
        order: &mut Vec<&'a Function>,
    ) {
        if !seen.insert(function.address) {
            return;
        }
        for operand in function.instructions().flat_map(|instruction| &instruction.operands) {
            if let Some(callee) = program.function_at(*operand) {
                visit(callee, program, seen, order);
            }
        }
        order.push(function);
    }
    let mut seen = FxHashSet::default();
    let mut order = Vec::new();
    for function in program.functions.iter().filter(|function| function.role != Role::Internal) {
        visit(function, program, &mut seen, &mut order);
    }
    order
}

fn vector_types(program: &Program) -> BTreeSet<CType> {
    let operands = program
        .functions
        .iter()
        .flat_map(Function::instructions)
        .flat_map(|instruction| &instruction.operands);
    let types =
        program.values.iter().map(|value| value.ty).chain(operands.map(|&operand| program.type_of(operand)));
    types.filter(|ty| ty.lanes.is_some()).map(CType::of).collect()
}
