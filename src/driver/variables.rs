//! Options that reach a driver through environment variables, or as one string.

/// Variables through which drivers take options. Their options are put into the command, and they are
/// then unset, so that the command says all that the driver is told.
pub const FLAG_VARIABLES: [&str; 8] = [
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
    "PTXAS_FLAGS",
    "NVVM_FLAGS",
    "CUDAFE_FLAGS",
    "NVLINK_FLAGS",
    "CCC_OVERRIDE_OPTIONS",
];

/// Each variable that lists folders of headers, and the option that does the same for one folder.
const INCLUDE_VARIABLES: [(&str, &str); 3] =
    [("CPATH", "-I"), ("CPLUS_INCLUDE_PATH", "-isystem"), ("C_INCLUDE_PATH", "-isystem")];

/// Gives the value of a variable in the user's build, or an empty string if it is not set.
pub type Variables<'a> = &'a dyn Fn(&str) -> String;

/// The options that stand for `CPATH` and the variables like it.
pub fn include_options(variables: Variables) -> Vec<String> {
    let mut options = Vec::new();
    for (name, option) in INCLUDE_VARIABLES {
        for folder in variables(name).split(':').filter(|folder| !folder.is_empty()) {
            options.push(format!("{option}{folder}"));
        }
    }
    options
}

/// Splits options into words as a shell would. If a quote is never closed, it splits at every space.
pub fn split(options: &str) -> Vec<String> {
    let options = options.replace("\r\n", "\n");
    shell_words::split(&options).unwrap_or_else(|_| options.split_whitespace().map(String::from).collect())
}
