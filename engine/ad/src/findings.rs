//! Puts the results of the points-to and activity analyses into words, for `--enzyme-print-analysis` and for file tests.

use crate::analysis::memory::{Content, Graph, Object, Origin};
use crate::ir::{Annotated, Handle, Program, Site, Type};
use crate::pipeline::{Findings, analyse};
use crate::request::Request;

/// The program as text, with a comment on each value.
pub fn describe(mut program: Program, request: &Request) -> String {
    let findings = analyse(&mut program, request);
    Annotated(&program, &|site| comment(&program, &findings, site)).to_string()
}

/// The same comments, each with the location of its instruction.
pub fn findings(mut program: Program, request: &Request) -> Vec<(Handle, String)> {
    let findings = analyse(&mut program, request);
    let located = |site: Site| Some((program[site].source.location?, comment(&program, &findings, site)?));
    program.instructions().filter_map(|(site, _)| located(site)).collect()
}

fn comment(program: &Program, Findings { graph, activity, .. }: &Findings, site: Site) -> Option<String> {
    if program[site].ty.size() == 0 {
        return None;
    }
    let contents: Vec<String> = graph.parts(program, site).iter().map(|part| content(part.content)).collect();
    let state = if activity.is_active(site) { "active" } else { "constant" };
    let mut text = format!("{state} {}", contents.join(" and ")).trim_end().to_owned();
    let mut objects: Vec<Object> = graph.targets(site).map(|target| target.object).collect();
    objects.sort_unstable();
    objects.dedup();
    for (index, object) in objects.into_iter().enumerate() {
        let shadow = if activity.has_shadow(object) { "with" } else { "without" };
        text += if index == 0 { " to " } else { " or " };
        text += &format!("{} {shadow} shadow", name(program, graph, object));
    }
    Some(text)
}

fn content(content: Content) -> String {
    match content {
        Content::Float(kind) => Type::Float(kind).to_string(),
        Content::Mixed => "mixed bytes".to_owned(),
        Content::Pointer => "pointer".to_owned(),
        Content::Plain => "integer".to_owned(),
        Content::Untyped { .. } => "untyped bytes".to_owned(),
    }
}

fn name(program: &Program, graph: &Graph, object: Object) -> String {
    match graph.objects[object].origin {
        Origin::Unknown => "unknown memory".to_owned(),
        Origin::Stack(site) => format!("stack {}", site.value),
        Origin::Heap(site) => format!("heap {}", site.value),
        Origin::Global(global) => format!("@{}", program.globals[global].name),
        Origin::Argument(index) => format!("*p{index}"),
        Origin::Thrown => "an exception".to_owned(),
        Origin::Behind(holder) => format!("*{}", name(program, graph, holder)),
    }
}
