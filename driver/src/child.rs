//! Runs programs and waits for them, where the driver has work left afterwards.
//!
//! A signal to the driver is passed on to the program. The driver then ends as the program did, once
//! it has removed its temporary files.

use crate::{Result, response_files};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use std::ffi::OsString;
use std::io::{ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

/// From its making on, signals no longer end the driver at once.
pub struct Children {
    signals: Signals,
}

impl Children {
    pub fn new() -> Result<Children> {
        // What `nohup` ignores must stay ignored, in the programs too.
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        let ignored = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
        let ending = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|signal| ignored >> (signal - 1) & 1 == 0);
        let signals = Signals::new(ending.chain([SIGCHLD]));
        Ok(Children { signals: signals.map_err(|error| format!("cannot watch for signals: {error}"))? })
    }

    /// The program must read response files, by which it gets arguments that are too long.
    pub fn run(&mut self, command: impl Fn() -> Command, arguments: &[OsString]) -> Result<ExitStatus> {
        let ended = match self.wait_for(command().args(arguments)) {
            Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => tempfile::NamedTempFile::new()
                .and_then(|mut file| {
                    file.write_all(&response_files::quote(arguments))?;
                    self.wait_for(command().arg(OsString::from_iter(["@".as_ref(), file.path().as_os_str()])))
                }),
            ended => ended,
        };
        ended.map_err(|error| format!("cannot run {}: {error}", command().get_program().display()))
    }

    fn wait_for(&mut self, command: &mut Command) -> std::io::Result<ExitStatus> {
        let mut child = command.spawn()?;
        let mut received = None;
        loop {
            for signal in self.signals.wait().filter(|&signal| signal != SIGCHLD) {
                received = Some(signal);
                // It is not reaped yet, so its number is still its own.
                Signal::from_named_raw(signal).map(|signal| kill_process(Pid::from_child(&child), signal));
            }
            if let Some(status) = child.try_wait()? {
                return Ok(received.map_or(status, ExitStatus::from_raw));
            }
        }
    }
}

/// Does not return if a signal ended the program.
pub fn end_as(status: ExitStatus) -> ExitCode {
    if let Some(signal) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    status.code().and_then(|code| u8::try_from(code).ok()).map_or(ExitCode::FAILURE, ExitCode::from)
}
