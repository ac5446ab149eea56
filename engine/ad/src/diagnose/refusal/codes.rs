//! The code of each kind of error. `docs/errors.md` has a section for each, and no number is ever used again.

/// What divides a message at run time from its remedy.
pub const HELP: &str = "\nhelp: ";

macro_rules! codes {
    ($($name:ident = $number:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Code { $($name = $number),* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$name),*];
        }
    };
}

codes! {
    Arguments = 101,
    Results = 102,
    Subject = 103,
    Unsupported = 104,
    Registration = 105,
    Split = 106,

    NoBody = 201,
    Replaceable = 202,
    Variadic = 203,
    Mismatched = 204,
    UnknownTarget = 205,
    NoRule = 206,
    ThrownPointer = 207,
    Jump = 208,
    Coroutine = 209,
    Threads = 210,
    Message = 211,
    Fortran = 212,
    File = 213,

    Bits = 301,
    UnknownType = 302,
    NoShadow = 303,
    LostShadow = 304,
    String = 305,
    Global = 306,
    OwnShadow = 307,

    Rule = 401,
    Checkpoint = 402,
    Device = 403,
    Team = 404,
    View = 405,
    Library = 406,
    NotFinite = 407,
    Check = 408,
    Steady = 409,

    LibraryChanged = 501,
    Interposed = 502,
    PrivateToLibrary = 503,
    OutOfMemory = 504,
}

impl std::fmt::Display for Code {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "E{}", *self as u32)
    }
}

impl Code {
    /// The message, followed by this code.
    pub fn after(self, message: &str) -> String {
        format!("{message} [{self}]")
    }

    /// The text with which a program stops.
    pub fn at_run_time(self, message: &str, remedy: &str) -> String {
        format!("{}{HELP}{remedy}", self.after(message))
    }
}

/// A reason to stop that is always worded the same: its code, its message and its remedy.
pub struct Stop(pub Code, pub &'static str, pub &'static str);

impl Stop {
    pub fn text(&self) -> String {
        self.0.at_run_time(self.1, self.2)
    }
}
