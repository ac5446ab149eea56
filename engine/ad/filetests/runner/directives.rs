//! Reads the comments that say what a file tests. Any other comment is prose.
//!
//! | Directive | Meaning |
//! |---|---|
//! | `; reverse: const, dup` or `; forward: ...` | The request, with an activity for each parameter: `const`, `dup`, `dupnoneed`, or `result` for the place of the function's value, which comes last. Pointers lead to distinct objects, unless `aliased` follows the activity |
//! | `; with: split, width 2` | Switches of the request: `width N`, `split`, `journal`, `nested`, `views`, `strong zero`, `tagged`, `no tags`, `framework`, `team`, `kernel` |
//! | `; run: n = 1, p = [3.0], dp = [1.0] => p = [9.0], dp = [6.0]` | Inputs, and the results after `=>`. A number with a dot is an `f64`, and one without an `i64`. `dp` is the shadow of `p`, and zero if it is not given. `q = p` makes two names for one array |
//! | `; run at a kink: ...` | The same, without finite differences |
//! | `; tape: 8 bytes` | The most that the tape holds in the run above |
//! | `; after pruning: TEXT` | The program has this text after that pass. It may start with `no` or with `2 x` |
//! | `; says: TEXT` | A finding, a remark or a refusal has this text. After an instruction, it must be about that instruction. It may start with `no` |

use crate::Outcome;
use crate::runs::{Binding, Number, Run};
use enzyme_cc_ad::request::uniformity::{Axes, Uniformity};
use enzyme_cc_ad::request::{Activity, Identity, Kernel, Mode, Parameter, Request, Shadows};

pub struct Expectation {
    pub text: String,
    pub is_wanted: bool,
    pub count: Option<usize>,
}

#[derive(Default)]
pub struct Test {
    pub request: Request,
    /// The names of the root's parameters.
    pub parameters: Vec<String>,
    pub runs: Vec<Run>,
    /// Each with its pass.
    pub texts: Vec<(String, Expectation)>,
    /// Each with the line of its instruction, or zero.
    pub remarks: Vec<(u32, Expectation)>,
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

fn number<N: std::str::FromStr>(text: &str) -> Outcome<N> {
    text.parse().map_err(|_| format!("`{text}` is no number"))
}

impl Test {
    pub fn read(text: &str) -> Outcome<Test> {
        let request = Request { width: 1, explains: true, ..Request::default() };
        let header = text.lines().find(|line| line.starts_with("function ")).ok_or("there is no function")?;
        let names =
            items(header.split(['(', ')']).nth(1).unwrap_or_default()).filter_map(|it| it.split(':').next());
        let mut test = Test { request, parameters: names.map(String::from).collect(), ..Test::default() };
        for (line, text) in (1..).zip(text.lines()) {
            let mut parts = text.split("; ");
            let is_alone = parts.next().is_some_and(|code| code.trim().is_empty());
            for (key, value) in parts.filter_map(|comment| comment.split_once(": ")) {
                let subject = if is_alone { 0 } else { line };
                test.directive(key, value.trim(), line, subject)
                    .map_err(|it| format!("line {line}: {it}"))?;
            }
        }
        if test.request.parameters.len() != test.parameters.len() {
            return Err("the request needs an activity for each parameter".to_owned());
        }
        if test.runs.is_empty() && test.texts.is_empty() && test.remarks.is_empty() {
            return Err("the file expects nothing".to_owned());
        }
        Ok(test)
    }

    fn directive(&mut self, key: &str, value: &str, line: u32, subject: u32) -> Outcome {
        match key {
            "forward" | "reverse" => {
                self.request.mode = if key == "forward" { Mode::Forward } else { Mode::Reverse };
                self.request.parameters = (0..).zip(items(value)).map(parameter).collect::<Outcome<_>>()?;
            }
            "with" => items(value).try_for_each(|switch| set(&mut self.request, switch))?,
            "run" | "run at a kink" => {
                let (inputs, results) = value.split_once("=>").ok_or("a run needs `=>` and its results")?;
                let (inputs, results) = (bindings(inputs)?, bindings(results)?);
                self.runs.push(Run { line, inputs, results, is_smooth: key == "run", tape_bytes: None });
            }
            "tape" => {
                let run = self.runs.last_mut().ok_or("a tape needs a run above it")?;
                run.tape_bytes = Some(number(value.trim_end_matches(" bytes"))?);
            }
            "says" => self.remarks.push((subject, expectation(value))),
            _ if let Some(pass) = key.strip_prefix("after ") => {
                self.texts.push((pass.to_owned(), expectation(value)))
            }
            // Prose starts with a capital, so this is a directive that is misspelt.
            _ if key.starts_with(char::is_lowercase) && key.split(' ').count() < 3 => {
                return Err(format!("there is no directive `{key}`"));
            }
            _ => {}
        }
        Ok(())
    }
}

fn parameter((index, words): (u32, &str)) -> Outcome<Parameter> {
    let activity = match words.trim_end_matches(" aliased") {
        "const" => Activity::Constant,
        "dup" | "result" => Activity::Duplicated,
        "dupnoneed" => Activity::ShadowOnly,
        other => return Err(format!("there is no activity `{other}`")),
    };
    let [identity, shadow_identity] = [2 * index, 2 * index + 1]
        .map(|object| if words.ends_with(" aliased") { Identity::Unknown } else { Identity::Object(object) });
    let (uniformity, has_sole_shadow) = (Uniformity::FIXED, identity != Identity::Unknown);
    let is_by_value = words == "result";
    Ok(Parameter {
        activity,
        is_by_value,
        identity,
        shadow_identity,
        uniformity,
        has_sole_shadow,
        ..Parameter::default()
    })
}

fn set(request: &mut Request, switch: &str) -> Outcome {
    match switch {
        "split" => request.is_split = true,
        "journal" => (request.is_split, request.keeps_journal) = (true, true),
        "nested" => request.is_nested = true,
        "views" => request.has_views = true,
        "strong zero" => request.strong_zero = true,
        "tagged" => request.shadows = Shadows::Tagged,
        "no tags" => request.shadows = Shadows::Direct,
        "framework" => request.is_framework = true,
        "team" => request.is_in_team = true,
        "kernel" => {
            request.kernel = Some(Kernel { axes: Axes::THREAD_X | Axes::BLOCK_X, is_replayed: false })
        }
        _ => {
            request.width =
                number(switch.strip_prefix("width ").ok_or(format!("there is no switch `{switch}`"))?)?
        }
    }
    Ok(())
}

fn expectation(text: &str) -> Expectation {
    if let Some(text) = text.strip_prefix("no ") {
        return Expectation { text: text.to_owned(), is_wanted: false, count: None };
    }
    let counted = text.split_once(" x ").and_then(|(count, rest)| Some((count.parse().ok()?, rest)));
    Expectation {
        text: counted.map_or(text, |it| it.1).to_owned(),
        is_wanted: true,
        count: counted.map(|it| it.0),
    }
}

fn bindings(mut text: &str) -> Outcome<Vec<(String, Binding)>> {
    let scalar = |text: &str| match text.parse() {
        Ok(integer) => Ok(Number::Int(integer)),
        Err(_) => number(text).map(Number::Float),
    };
    let mut all = Vec::new();
    while let Some((name, rest)) = text.split_once(" = ") {
        let (binding, rest) = match rest.strip_prefix('[') {
            Some(rest) => {
                let (list, rest) = rest.split_once(']').ok_or("a list is not closed")?;
                (Binding::Array(items(list).map(scalar).collect::<Outcome<_>>()?), rest)
            }
            None => {
                let (word, rest) = rest.split_once(',').unwrap_or((rest, ""));
                (
                    scalar(word.trim())
                        .map_or_else(|_| Binding::Alias(word.trim().to_owned()), Binding::Scalar),
                    rest,
                )
            }
        };
        all.push((name.trim_matches([',', ' ']).to_owned(), binding));
        text = rest;
    }
    Ok(all)
}
