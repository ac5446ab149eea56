//! Runs a command that links, job by job as clang plans it, so that derivatives can be made in between.
//!
//! Only clang knows the linker's whole command line. Asking for it costs nothing, because clang would
//! run each job of a link as a process of its own anyway.

use crate::Result;
use crate::cli::command_line::{CommandLine, Language};
use crate::cli::response_files;
use crate::compile::fortran;
use crate::compile::object_runs::Runs;
use crate::compile::plan::Plan;
use crate::cuda;
use crate::install::toolchain;
use crate::process::listing::{Jobs, is_banner, list, show};
use crate::process::{Children, Ending};
use enzyme_cc_link::{Line, Needs, Program, Scanner, device_inputs, keep_frames};
use enzyme_cc_protocol::arguments;
use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

/// Absent if clang has no link to run, or cannot list its jobs. Run directly, it then reports why.
pub fn link(compiler: &Path, clang: &Path, plan: &Plan, line: &CommandLine) -> Result<Option<ExitCode>> {
    let children = Children::new(&plan.engine)?;
    let outcome = run_all(&children, compiler, clang, plan, line);
    children.finish();
    outcome
}

/// The inputs are scanned while clang starts, which hides the time that it takes.
fn plan_jobs(
    children: &Children,
    compiler: &Path,
    plan: &Plan,
    line: &CommandLine,
    scanner: &mut Scanner,
) -> Result<Option<Jobs>> {
    let mut command = [vec![compiler.into()], plan.arguments.clone()].concat();
    let runs = Runs::of(&command, line);
    let mut needs_cxx = false;
    let scan = || {
        for (path, language) in
            line.inputs().filter(|input| !matches!(input.1, Language::C | Language::Cxx | Language::Fortran))
        {
            needs_cxx |= scanner.look_ahead(path.as_ref(), language != Language::Linked).cxx_runtime;
        }
    };
    let Some(mut jobs) = list(children, &runs.abridged(), scan)? else { return Ok(None) };
    if !runs.left_out().all(|path| scanner.has_read(path.as_ref())) || runs.restore(&mut jobs.link).is_none()
    {
        let Some(unabridged) = list(children, &command, || ())? else { return Ok(None) };
        jobs = unabridged;
    }
    let needs = scanner.needs_of(&Line::parse(response_files::expand(jobs.link.clone())?));
    let lacks_fortran =
        needs.fortran_runtime && !plan.engine.is_fortran && !line.has(&["-nostdlib", "-nodefaultlibs"]);
    let mut runtimes = Vec::new();
    if lacks_fortran {
        runtimes.extend(fortran::runtime(compiler));
    }
    if needs_cxx || needs.cxx_runtime {
        runtimes.extend(plan.cxx_runtime.iter().map(OsString::from));
    }
    if !runtimes.is_empty() {
        let end = command.iter().position(|word| word == "--").unwrap_or(command.len());
        command.splice(end..end, runtimes);
        jobs = list(children, &command, || ())?.unwrap_or(jobs);
    }
    // Listing the jobs writes no compilation database.
    if line.options().any(|option| option.starts_with("-MJ")) {
        command.insert(1, "-fdriver-only".into());
        children.errors_of(&command, || ())?;
    }
    Ok(Some(jobs))
}

fn run_all(
    children: &Children,
    compiler: &Path,
    clang: &Path,
    plan: &Plan,
    line: &CommandLine,
) -> Result<Option<ExitCode>> {
    let mut scanner = Scanner::default();
    let Some(Jobs { compilations, mut link, remarks }) =
        plan_jobs(children, compiler, plan, line, &mut scanner)?
    else {
        return Ok(None);
    };
    let is_verbose = line.has(&["-v", "--verbose"]);
    for text in String::from_utf8_lossy(&remarks).lines() {
        if is_verbose || !is_banner(text) {
            eprintln!("{text}");
        }
    }
    let run = |job: &[OsString]| {
        if is_verbose {
            let _ = std::io::stderr().write_all(&show(job));
        }
        children.run(job)
    };

    let compiled = cuda::compile_with_wanted_kernels(children, |is_repeat| {
        compile_all(children, &compilations, is_repeat, run)
    })?;
    if compiled != Ending::Success {
        return Ok(Some(compiled.code()));
    }

    let linker_line = Line::parse(response_files::expand(link.clone())?);
    if let Some(device_link) = &plan.device_link
        && (device_link.is_last_step || scanner.needs_of(&linker_line).device_link)
    {
        let (inputs, object) = (device_inputs(&linker_line)?, children.folder().join("device-code.o"));
        let output = linker_line.output.as_ref().filter(|_| device_link.is_last_step).unwrap_or(&object);
        if device_link.is_last_step || !inputs.is_empty() {
            let ending = device_link.run(children, clang, &inputs, output)?;
            if device_link.is_last_step || ending != Ending::Success {
                return Ok(Some(ending.code()));
            }
            link = response_files::expand(link)?;
            link.insert(linker_line.start_of_inputs(), object.into());
        }
    }
    let link = complete_link(children, clang, plan, scanner.needs_of(&linker_line), link)?;
    let linked = link.as_deref().map(run).transpose()?;
    // A linker that was stopped leaves a part of its output. One that never ran leaves an old one.
    if linked != Some(Ending::Success)
        && let Some(output) = linker_line.output
        && output.is_file()
    {
        let _ = std::fs::remove_file(output);
    }
    match linked {
        Some(Ending::Failure(code)) => {
            Err(format!("linker command failed with exit code {code} (use -v to see invocation)"))
        }
        other => Ok(Some(other.map_or(ExitCode::FAILURE, Ending::code))),
    }
}

/// The linker's command line with any derivatives, and with the frames that a shared library keeps. Absent if the engine
/// has reported an error.
fn complete_link(
    children: &Children,
    clang: &Path,
    plan: &Plan,
    needs: Needs,
    link: Vec<OsString>,
) -> Result<Option<Vec<OsString>>> {
    let keeps_frames = needs.frames && plan.engine.embed;
    if needs.derivatives || (keeps_frames && needs.optimises_at_link) {
        return run_engine(children, clang, &link);
    }
    if !keeps_frames {
        return Ok(Some(link));
    }
    let mut program = Program::resolve(Line::parse(response_files::expand(link.clone())?), |_| None);
    Ok(Some([link, keep_frames(&mut program, children.folder())?].concat()))
}

/// As clang does, it reports the errors of every source. A repeat has reported its warnings before.
fn compile_all(
    children: &Children,
    jobs: &[Vec<OsString>],
    is_repeat: bool,
    run: impl Fn(&[OsString]) -> Result<Ending>,
) -> Result<Ending> {
    let mut compiled = Ending::Success;
    for job in jobs {
        let is_missing = |word: &OsString| {
            Path::new(word).starts_with(children.folder())
                && !is_output(job, word)
                && !Path::new(word).exists()
        };
        // The jobs for one CUDA file name each other's outputs in many ways, and repeat each other's errors.
        if compiled != Ending::Success
            && job.iter().any(|word| word == "-fcuda-is-device" || word == "--create")
        {
            break;
        }
        if compiled == Ending::Success || !job.iter().any(is_missing) {
            let quiet = (is_repeat && job[1] == "-cc1").then(|| "-w".into());
            compiled = compiled.max(run(&[&job[..], quiet.as_slice()].concat())?);
        }
    }
    Ok(compiled)
}

fn is_output(job: &[OsString], word: &OsString) -> bool {
    job.windows(2).any(|pair| pair[0] == "-o" && pair[1] == *word)
}

/// The linker's command line with the derivatives. Absent if the engine has said why there is none.
fn run_engine(children: &Children, clang: &Path, link: &[OsString]) -> Result<Option<Vec<OsString>>> {
    let file = children.folder().join("link");
    arguments::write(&file, &response_files::expand(link.to_vec())?)?;
    let job =
        [toolchain::plugin()?.into(), "--link".into(), file.clone().into(), "--clang".into(), clang.into()];
    (children.run(&job)? == Ending::Success).then(|| arguments::read(&file)).transpose()
}
