//! Runs processes around one temporary folder, which is gone when the driver ends, even by a signal.

pub mod listing;

use crate::Result;
use crate::cli::response_files;
use enzyme_cc_protocol::Settings;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Success,
    Failure(u8),
    /// The driver has been told to stop.
    Interrupted,
}

impl Ending {
    pub fn code(self) -> ExitCode {
        match self {
            Ending::Success => ExitCode::SUCCESS,
            Ending::Failure(code) => code.into(),
            Ending::Interrupted => ExitCode::FAILURE,
        }
    }
}

pub struct Children {
    folder: TempDir,
    settings: String,
    signals: RefCell<Signals>,
    interruption: Cell<Option<i32>>,
}

/// The signals that end a process, less those that our parent has us ignore, as `nohup` does.
fn interruptions() -> impl Iterator<Item = i32> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    [SIGHUP, SIGINT, SIGQUIT, SIGTERM]
        .into_iter()
        .filter(move |signal| mask.unwrap_or(0) >> (signal - 1) & 1 == 0)
}

impl Children {
    pub fn new(settings: &Settings) -> Result<Children> {
        let signals = Signals::new(interruptions().chain([SIGCHLD]))
            .map_err(|error| format!("cannot handle signals: {error}"))?;
        let folder = TempDir::with_prefix("enzyme-cc-")
            .map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        let mut settings = settings.clone();
        if let Some(cuda) = &mut settings.cuda {
            cuda.folder = folder.path().into();
        }
        Ok(Children {
            folder,
            settings: settings.to_text(),
            signals: signals.into(),
            interruption: None.into(),
        })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The first word of a job is its program.
    pub fn run(&self, job: &[OsString]) -> Result<Ending> {
        self.run_with(job, |_| Ok(()), || ())
    }

    /// What the job prints as errors, if it succeeds. Its other output is dropped, and its temporary
    /// files are in our folder.
    pub fn errors_of(&self, job: &[OsString], meanwhile: impl FnOnce()) -> Result<Option<Vec<u8>>> {
        let path = self.folder().join("errors");
        let set_up = |command: &mut Command| {
            command
                .env("TMPDIR", self.folder())
                .stdout(std::process::Stdio::null())
                .stderr(File::create(&path)?);
            Ok(())
        };
        let ending = self.run_with(job, set_up, meanwhile)?;
        Ok(std::fs::read(path).ok().filter(|_| ending == Ending::Success))
    }

    fn run_with(
        &self,
        job: &[OsString],
        set_up: impl Fn(&mut Command) -> std::io::Result<()>,
        meanwhile: impl FnOnce(),
    ) -> Result<Ending> {
        if self.interruption.get().is_some() {
            return Ok(Ending::Interrupted);
        }
        let program = Path::new(&job[0]).display();
        let spawn = |arguments: &[OsString]| {
            let mut command = Command::new(&job[0]);
            set_up(command.args(arguments).env(Settings::VARIABLE, &self.settings))?;
            command.spawn()
        };

        let failed = |error| format!("cannot run {program}: {error}");
        let mut child = response_files::with_fallback(&job[1..], self.folder(), spawn).map_err(failed)?;
        meanwhile();
        let status = loop {
            for signal in self.signals.borrow_mut().wait().filter(|&signal| signal != SIGCHLD) {
                self.interruption.set(Some(signal));
                let _ = kill_process(Pid::from_child(&child), Signal::TERM);
            }
            if let Some(status) = child.try_wait().map_err(failed)? {
                break status;
            }
        };
        match (self.interruption.get(), status.code()) {
            (Some(_), _) => Ok(Ending::Interrupted),
            (_, Some(0)) => Ok(Ending::Success),
            (_, Some(code)) => Ok(Ending::Failure(code as u8)),
            (_, None) => {
                eprintln!(
                    "enzyme-cc: error: {program} failed due to signal {}",
                    status.signal().unwrap_or_default()
                );
                Ok(Ending::Failure(1))
            }
        }
    }

    /// If the driver was told to stop, it now does, by the same signal.
    pub fn finish(self) {
        let late = self.signals.borrow_mut().pending().find(|&signal| signal != SIGCHLD);
        drop(self.folder);
        if let Some(signal) = self.interruption.get().or(late) {
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }
}
