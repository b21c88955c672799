//! Asks which instantiations a unit has, and writes a declaration that causes just one of them.

use super::closures::{with_closures_named, with_stand_in};
use super::printed_types::{
    can_precede_a_name, items_of, namespace_names, read_types, unwrapped, written_at,
};
use super::root_function::running_like;
use crate::lang::cpp::{Declaration, Form};
use crate::lang::{Span, Token, Unit, spell, tokens};
use crate::pass::Parameter;

/// The definition of a class or function that is a template, or is inside one.
pub struct Template<'a> {
    unit: &'a Unit,
    pub declaration: &'a Declaration,
    /// The opening brace of its body.
    pub body: usize,
    name: usize,
}

/// The types of one instantiation of a function, as source text.
struct Signature {
    /// The class of a member function, and otherwise `void`.
    class: String,
    /// The template arguments that a call must give, in their brackets. Empty if there are none.
    explicit_arguments: String,
    parameter_types: Vec<String>,
}

impl<'a> Template<'a> {
    /// The templates outside the prelude that code at the end of the unit can use.
    pub fn all_in(unit: &'a Unit) -> Vec<Self> {
        let mut templates = Vec::new();
        for declaration in &unit.outline.declarations {
            let (Some(name), Some(body)) = (declaration.name, declaration.body) else { continue };
            let has_form = match declaration.form {
                Form::Class => true,
                Form::Function => declaration.parameters.is_some() && unit.before(name) != "~",
                _ => false,
            };
            if has_form
                && !unit.is_prelude(name)
                && unit.is_in_template(declaration)
                && is_public(unit, declaration)
            {
                templates.push(Self { unit, declaration, body, name });
            }
        }
        templates
    }

    /// The types that a probe at the start of the body must report, for `root` to read.
    pub fn question(&self) -> Vec<Token> {
        if self.declaration.form == Form::Class {
            return tokens(self.unit.at(self.name));
        }
        // Inside a class template and its members, the bare name of the class means the instantiation.
        let class = self.class_name().unwrap_or("void");
        let explicit_arguments = self.explicit_arguments().join(", ");
        let parameter_types = self.parameter_types().join(", ");
        tokens(&format!("{class}, offrepro_list<{explicit_arguments}>, offrepro_list<{parameter_types}>"))
    }

    /// A declaration called `name` that causes the instantiation whose probe gave `answer`. Returns
    /// `None` if the instantiation's types cannot be written at the end of the unit.
    ///
    /// `is_openmp` asks for a function that OpenMP also compiles for the device.
    pub fn root(&self, answer: &str, name: &str, is_openmp: bool) -> Option<String> {
        let types = read_types(&with_closures_named(answer))?;
        Some(with_stand_in(self.unit, self.root_for(&types, name, is_openmp)?, name))
    }

    fn root_for(&self, types: &[Vec<Token>], name: &str, is_openmp: bool) -> Option<String> {
        if self.declaration.form == Form::Class {
            return Some(format!("int {name} = sizeof({});", self.written(types.first()?)?));
        }
        let signature = self.signature(types)?;
        if self.declaration.is_kernel(self.unit) {
            let parameter_types = signature.parameter_types.join(", ");
            return Some(format!("void (*{name})({parameter_types}) = {};", self.free_callee(&signature)));
        }
        Some(running_like(self.unit, self.declaration, is_openmp, &self.calling_function(&signature, name)))
    }

    /// A function that passes its parameters on to the instantiation, and returns the result so that
    /// the optimiser keeps the code.
    fn calling_function(&self, signature: &Signature, name: &str) -> String {
        let mut parameters = Vec::new();
        let mut arguments = Vec::new();
        for (index, parameter_type) in signature.parameter_types.iter().enumerate() {
            parameters.push(format!("{parameter_type} p{index}"));
            let cast =
                if parameter_type.ends_with("&&") { format!("({parameter_type})") } else { String::new() };
            arguments.push(format!("{cast}p{index}"));
        }
        let arguments = arguments.join(", ");

        let class = &signature.class;
        let member = format!("{}{}", self.own_name(), signature.explicit_arguments);
        let call = match self.class_name() {
            None => format!("{}({arguments})", self.free_callee(signature)),
            Some(class_name) if class_name == self.unit.at(self.name) => format!("new {class}({arguments})"),
            Some(_) if self.says("static") => format!("{class}::{member}({arguments})"),
            Some(_) => {
                let qualifier = if self.is_const_member() { "const " } else { "" };
                parameters.insert(0, format!("{qualifier}{class} &object"));
                format!("object.{member}({arguments})")
            }
        };

        let parameters = parameters.join(", ");
        // Returning what a reference refers to would need a copy, which the class may not allow.
        let result_type = self.declaration.leading_type(self.unit);
        let returns_reference =
            result_type.is_some_and(|span| matches!(self.unit.before(span.end), "&" | "&&"));
        if self.declaration.returns_value(self.unit) && !returns_reference {
            format!("auto {name}({parameters}) {{ return {call}; }}")
        } else {
            format!("void {name}({parameters}) {{ {call}; }}")
        }
    }

    fn signature(&self, types: &[Vec<Token>]) -> Option<Signature> {
        let [class, argument_list, parameter_list] = types else { return None };
        let mut arguments = Vec::new();
        for argument in items_of(argument_list) {
            arguments.push(self.written(&unwrapped(argument)?)?);
        }
        let mut parameter_types = Vec::new();
        for parameter_type in items_of(parameter_list) {
            if !can_precede_a_name(&parameter_type) {
                return None;
            }
            parameter_types.push(self.written(&parameter_type)?);
        }
        let explicit_arguments =
            if arguments.is_empty() { String::new() } else { format!("<{}>", arguments.join(", ")) };
        Some(Signature { class: self.written(class)?, explicit_arguments, parameter_types })
    }

    fn written(&self, printed: &[Token]) -> Option<String> {
        Some(spell(&written_at(self.unit, self.unit.len(), printed)?))
    }

    /// The function's template parameters, up to the last one that a call cannot deduce. Each is
    /// written as a type that a probe can report.
    fn explicit_arguments(&self) -> Vec<String> {
        let unit = self.unit;
        let mut parameters = Parameter::list_if_any(unit, self.own_template());
        let function_parameters = self.declaration.parameters.map_or(0..0, |open| unit.inside(open));
        let must_be_given = |parameter: &Parameter| {
            let is_deduced = |name: usize| unit.mentions(function_parameters.clone(), unit.at(name));
            parameter.default.is_none() && parameter.name.is_some_and(|name| !is_deduced(name))
        };
        let count = parameters.iter().rposition(must_be_given).map_or(0, |last| last + 1);
        parameters.truncate(count);

        let mut arguments = Vec::new();
        for parameter in parameters {
            let Some(name) = parameter.name.map(|name| unit.at(name)) else { break };
            let dots = if parameter.is_pack { "..." } else { "" };
            arguments.push(if unit.at(parameter.span.start) == "template" {
                format!("offrepro_template<{name}>{dots}")
            } else if parameter.is_type(unit) {
                format!("{name}{dots}")
            } else {
                format!("offrepro_value<decltype({name}), {name}>{dots}")
            });
        }
        arguments
    }

    /// The function's own template parameter list. A member that is defined outside its class
    /// template has the list of the class first.
    fn own_template(&self) -> Option<usize> {
        let unit = self.unit;
        let count_in =
            |span: Span, word: &str| unit.top_level(span).filter(|&at| unit.at(at) == word).count();
        let lists = count_in(self.declaration.span.start..self.declaration.head, "template");
        let lists_of_classes = count_in(self.declaration.qualifier(unit), "<");
        if lists > lists_of_classes { self.declaration.template } else { None }
    }

    fn parameter_types(&self) -> Vec<String> {
        let unit = self.unit;
        let mut types = Vec::new();
        for parameter in Parameter::list_if_any(unit, self.declaration.parameters) {
            let dots = if parameter.is_pack { "..." } else { "" };
            match parameter.name {
                Some(name) => types.push(format!("decltype({}){dots}", unit.at(name))),
                None if unit.at(parameter.span.start) == "..." => {}
                None => types.push(spell(&unit.tokens[parameter.type_span])),
            }
        }
        types
    }

    /// The name of the class of which the function is a member.
    fn class_name(&self) -> Option<&'static str> {
        let unit = self.unit;
        if self.says("friend") {
            return None;
        }
        if let Some(class) = unit.parent(self.declaration).filter(|parent| parent.form == Form::Class) {
            return Some(unit.at(class.name?));
        }
        let last_qualifier =
            unit.top_level(self.declaration.qualifier(unit)).filter(|&at| unit.is_name(at)).last()?;
        let is_class = unit.declarations_of(unit.text(last_qualifier)).any(|named| named.form == Form::Class);
        if is_class { Some(unit.at(last_qualifier)) } else { None }
    }

    /// How code at the end of the unit names a function that is not a member.
    fn free_callee(&self, signature: &Signature) -> String {
        let unit = self.unit;
        let mut callee = format!("{}{}", self.own_name(), signature.explicit_arguments);
        // A friend that is defined in its class is found only through its arguments.
        if self.says("friend") {
            return callee;
        }
        callee.insert_str(0, &spell(&unit.tokens[self.declaration.qualifier(unit)]));
        for scope in std::iter::successors(unit.parent(self.declaration), |inner| unit.parent(inner)) {
            if let (Form::Namespace, Some(body)) = (scope.form, scope.body) {
                let path: String =
                    namespace_names(unit, scope.head..body).map(|name| format!("{name}::")).collect();
                callee.insert_str(0, &path);
            }
        }
        callee
    }

    /// The function's name without its qualifier, such as `get` or `operator()`.
    fn own_name(&self) -> String {
        let end = self.declaration.parameters.unwrap_or(self.name + 1);
        spell(&self.unit.tokens[self.name..end])
    }

    fn is_const_member(&self) -> bool {
        self.declaration.parameters.is_some_and(|open| self.unit.at(self.unit.skip(open)) == "const")
    }

    fn says(&self, word: &str) -> bool {
        self.declaration.says(self.unit, word)
    }
}

/// Whether code outside the classes around a declaration may use it.
fn is_public(unit: &Unit, declaration: &Declaration) -> bool {
    let Some(class) = unit.parent(declaration).filter(|parent| parent.form == Form::Class) else {
        return true;
    };
    let members = class.children.iter().map(|&id| &unit.outline.declarations[id]);
    let mut labels =
        members.filter(|member| member.form == Form::Access && member.span.start < declaration.span.start);
    let is_in_public_part = match labels.next_back() {
        Some(label) => unit.at(label.span.start) == "public",
        None => !class.says(unit, "class"),
    };
    (is_in_public_part || declaration.says(unit, "friend")) && is_public(unit, class)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::testing::{parse, words};

    /// Checks the question about the last template of `source`, and the root for this answer.
    fn check(source: &str, question: &str, answer: &str, root: &str) {
        let unit = parse(source);
        let template = Template::all_in(&unit).pop().unwrap();
        assert_eq!(words(&template.question()), words(&tokens(question)));
        assert_eq!(template.root(answer, "use", false).unwrap().trim(), root);
    }

    #[test]
    fn a_class_is_instantiated_by_its_size() {
        check("template <class T> struct A {};", "A", "A<int>", "int use = sizeof(A<int>);");
    }

    #[test]
    fn a_call_gives_only_the_arguments_that_it_cannot_deduce() {
        check(
            "namespace n { template <int N, class... T> __device__ int f(T &&...t) {} }",
            "void, offrepro_list<offrepro_value<decltype(N), N>>, offrepro_list<decltype(t)...>",
            "void, offrepro_list<offrepro_value<int, 2>>, offrepro_list<int &, char &&>",
            "__device__ auto use(int & p0, char && p1) { return n::f<2>(p0, (char &&)p1); }",
        );
    }

    #[test]
    fn a_member_is_called_on_an_object() {
        check(
            "template <class T> struct A; template <class T> void A<T>::operator()(T) const {}",
            "A, offrepro_list<>, offrepro_list<T>",
            "A<int>, offrepro_list<>, offrepro_list<int>",
            "void use(const A<int> &object, int p0) { object.operator()(p0); }",
        );
    }

    #[test]
    fn another_lambda_stands_in_for_one_of_the_users() {
        check(
            "template <class F> void each(F f) {}",
            "void, offrepro_list<>, offrepro_list<decltype(f)>",
            "void, offrepro_list<>, offrepro_list<step()::<lambda(int)> >",
            "auto use_body = [](auto &&...) {};\n\nvoid use(decltype(use_body) p0) { each(p0); }",
        );
    }

    #[test]
    fn a_kernel_is_instantiated_by_its_address() {
        check(
            "template <class T> __global__ void k(T *p) {}",
            "void, offrepro_list<>, offrepro_list<decltype(p)>",
            "void, offrepro_list<>, offrepro_list<float *>",
            "void (*use)(float *) = k;",
        );
    }

    #[test]
    fn private_members_cannot_be_roots() {
        let unit = parse("template <class T> class A { void hidden() {} public: void open() {} };");
        let names: Vec<&str> =
            Template::all_in(&unit).iter().map(|template| unit.at(template.name)).collect();
        assert_eq!(names, ["A", "open"]);
    }
}
