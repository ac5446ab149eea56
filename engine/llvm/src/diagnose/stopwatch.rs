//! Says what takes the time: afterwards if the user asks, and meanwhile on a terminal.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// How long a step may keep silent.
const PATIENCE: Duration = Duration::from_secs(3);

struct State {
    /// In the order in which they first began.
    totals: Vec<(&'static str, Duration)>,
    current: Option<(&'static str, Instant)>,
    /// How far the current phase has got.
    detail: String,
}

static STATE: Mutex<State> = Mutex::new(State { totals: Vec::new(), current: None, detail: String::new() });

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl State {
    fn leave(&mut self) {
        let Some((phase, start)) = self.current.take() else { return };
        match self.totals.iter_mut().find(|total| total.0 == phase) {
            Some(total) => total.1 += start.elapsed(),
            None => self.totals.push((phase, start.elapsed())),
        }
    }
}

/// Ends the current phase, and begins this one.
pub fn enter(phase: &'static str) {
    let mut state = state();
    state.leave();
    state.current = Some((phase, Instant::now()));
    state.detail.clear();
}

pub fn set_detail(detail: String) {
    state().detail = detail;
}

/// Runs the work for `subject`, which is a source or an output.
pub fn watch<T>(subject: &str, reports: bool, work: impl FnOnce() -> T) -> T {
    let (start, (done, waiting)) = (Instant::now(), mpsc::channel::<()>());
    let show_progress = move || {
        while waiting.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            let state = state();
            let phase = state.current.map_or("", |current| current.0);
            eprintln!("enzyme-cc: {subject}: {} s, {phase}{}", start.elapsed().as_secs(), state.detail);
        }
    };
    let result = std::thread::scope(|scope| {
        let _done = done;
        if std::io::stderr().is_terminal() {
            scope.spawn(show_progress);
        }
        work()
    });
    let mut state = state();
    let detail = std::mem::take(&mut state.detail);
    state.leave();
    let totals = std::mem::take(&mut state.totals);
    if reports && !totals.is_empty() {
        let row = |(phase, time): &(&str, Duration)| format!("{:9.3} s  {phase}\n", time.as_secs_f64());
        let rows: String = totals.iter().map(row).collect();
        eprint!(
            "enzyme-cc: time for {subject}\n{}{detail}\n{}",
            rows.trim_end(),
            row(&("in all", start.elapsed()))
        );
    }
    result
}
